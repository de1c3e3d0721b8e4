<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use Talario\Exception\ArgumentException;
use Talario\Tensor;

use function is_array;
use function is_float;
use function is_int;

/**
 * Checks the type and structure of a value from a file or a callback. `$subject` names the value in an error.
 *
 * @internal
 */
final class TypeCheck
{
    /**
     * The value, with ints as floats where the example has floats. An array must have the example's keys. An empty
     * example stands for any array, and null for anything.
     *
     * @template T
     * @param T $example
     * @return T
     */
    public static function like(mixed $value, mixed $example, string $subject): mixed
    {
        if (is_int($value) && is_float($example)) {
            /** @var T */
            return (float) $value;
        }
        if (get_debug_type($value) !== get_debug_type($example ?? $value)) {
            [$given, $wanted] = [get_debug_type($value), get_debug_type($example)];
            throw new ArgumentException("{$subject} must be of type {$wanted}, not {$given}");
        }
        /** @var T */
        return is_array($value) && is_array($example) && $example !== []
            ? self::fields($value, $example, $subject)
            : $value;
    }

    /**
     * @param array<array-key, mixed> $value
     * @param array<array-key, mixed> $example
     */
    public static function keys(array $value, array $example, string $subject): void
    {
        $missing = implode(', ', array_keys(array_diff_key($example, $value)));
        $unexpected = implode(', ', array_keys(array_diff_key($value, $example)));
        if ($missing !== '' || $unexpected !== '') {
            throw new ArgumentException(
                array_is_list($example) && array_is_list($value)
                    ? sprintf('%s must have a length of %d, not %d', $subject, count($example), count($value))
                    : "{$subject} has missing keys [{$missing}], unexpected keys [{$unexpected}]",
            );
        }
    }

    /** A tensor of the example's shape. */
    public static function tensor(mixed $value, Tensor $example, string $subject): Tensor
    {
        $tensor = self::like($value, $example, $subject);
        if ($tensor->shape() !== $example->shape()) {
            [$given, $wanted] = [Show::value($tensor->shape()), Show::value($example->shape())];
            throw new ArgumentException("{$subject} must have shape {$wanted}, not {$given}");
        }
        return $tensor;
    }

    /**
     * @param array<array-key, mixed> $values
     * @return list<float>
     */
    public static function floats(array $values, string $subject): array
    {
        return self::like(array_values($values), array_fill(0, count($values), 0.0), $subject);
    }

    /** A whole number that is not negative, and has room to grow. */
    public static function count(mixed $value, string $subject): int
    {
        $count = self::like($value, 0.0, $subject);
        if ($count !== floor(max(0.0, min($count, 2.0 ** 53)))) {
            throw new ArgumentException("{$subject} must be a count, not " . var_export($value, true));
        }
        return (int) $count;
    }

    /**
     * @param array<array-key, mixed> $value
     * @param array<array-key, mixed> $example
     * @return array<array-key, mixed>
     */
    private static function fields(array $value, array $example, string $subject): array
    {
        self::keys($value, $example, $subject);
        foreach (array_keys($example) as $key) {
            $example[$key] = self::like($value[$key], $example[$key], "{$subject}[{$key}]");
        }
        return $example;
    }
}
