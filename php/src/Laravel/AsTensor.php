<?php

declare(strict_types=1);

namespace Talario\Laravel;

use Illuminate\Contracts\Database\Eloquent\CastsAttributes;
use Illuminate\Contracts\Database\Eloquent\SerializesCastableAttributes;
use Illuminate\Database\Eloquent\Model;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Internal\TensorText;
use Talario\Laravel\Internal\VectorColumn;
use Talario\TalarioException;
use Talario\Tensor;

/** Casts a text or vector column to a tensor. `$model` is mixed because Laravel 8 and 9 give it no type. */
final class AsTensor implements CastsAttributes, SerializesCastableAttributes
{
    /** @param array<array-key, mixed> $attributes */
    #[Override]
    public function get(mixed $model, string $key, mixed $value, array $attributes): ?Tensor
    {
        try {
            return match (true) {
                $value === null => null,
                is_string($value) && str_starts_with($value, '[') && self::isVector($model, $key)
                    => VectorColumn::decode($value),
                default => TensorText::decode($value),
            };
        } catch (ArgumentException $error) {
            throw self::blame($model, $key, $error);
        }
    }

    /** @param array<array-key, mixed> $attributes */
    #[Override]
    public function set(mixed $model, string $key, mixed $value, array $attributes): ?string
    {
        try {
            $tensor = match (true) {
                $value === null, $value instanceof Tensor => $value,
                is_array($value) => Tensor::from($value),
                default => throw new ArgumentException(
                    'it takes a tensor, an array of numbers or null, not ' . get_debug_type($value),
                ),
            };
            if ($tensor === null || !self::isVector($model, $key)) {
                return $tensor === null ? null : TensorText::encode($tensor);
            }
            // The database writes numbers in its own way, and a model whose vector was only read must not turn dirty.
            [$text, $stored] = [VectorColumn::encode($tensor), (string) ($attributes[$key] ?? '')];
            return $stored !== '' && VectorColumn::encode(VectorColumn::decode($stored)) === $text ? $stored : $text;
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

    private static function isVector(mixed $model, string $key): bool
    {
        /** @var ?object $databases A unit test may have none. */
        $databases = Model::getConnectionResolver();
        return $model instanceof Model
        && $databases !== null
        && VectorColumn::exists($model->getConnection(), $model->getTable(), $key);
    }

    private static function blame(mixed $model, string $key, TalarioException $error): ArgumentException
    {
        return new ArgumentException(get_debug_type($model) . "::\${$key}: {$error->getMessage()}", previous: $error);
    }
}
