<?php

declare(strict_types=1);

namespace Talario\Laravel;

use Illuminate\Contracts\Database\Eloquent\CastsAttributes;
use Illuminate\Contracts\Database\Eloquent\SerializesCastableAttributes;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Internal\TensorText;
use Talario\TalarioException;
use Talario\Tensor;

/** Casts a text column to a tensor. `$model` is mixed because Laravel 8 and 9 give it no type. */
final class AsTensor implements CastsAttributes, SerializesCastableAttributes
{
    /** @param array<array-key, mixed> $attributes */
    #[Override]
    public function get(mixed $model, string $key, mixed $value, array $attributes): ?Tensor
    {
        try {
            return $value === null ? null : TensorText::decode($value);
        } catch (ArgumentException $error) {
            throw self::blame($model, $key, $error);
        }
    }

    /** @param array<array-key, mixed> $attributes */
    #[Override]
    public function set(mixed $model, string $key, mixed $value, array $attributes): ?string
    {
        try {
            return match (true) {
                $value === null => null,
                $value instanceof Tensor => TensorText::encode($value),
                is_array($value) => TensorText::encode(Tensor::from($value)),
                default => throw new ArgumentException(
                    'it takes a tensor, an array of numbers or null, not ' . get_debug_type($value),
                ),
            };
        } catch (TalarioException $error) {
            throw self::blame($model, $key, $error);
        }
    }

    /**
     * What the model's `toArray()` and JSON have.
     *
     * @param array<array-key, mixed> $attributes
     */
    #[Override]
    public function serialize(mixed $model, string $key, mixed $value, array $attributes): mixed
    {
        return $value instanceof Tensor ? $value->jsonSerialize() : $value;
    }

    private static function blame(mixed $model, string $key, TalarioException $error): ArgumentException
    {
        return new ArgumentException(get_debug_type($model) . "::\${$key}: {$error->getMessage()}", previous: $error);
    }
}
