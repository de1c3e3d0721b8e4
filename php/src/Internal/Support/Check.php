<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use Talario\Exception\ArgumentException;

/**
 * Checks that arguments are in range, which a signature cannot say. `$owner` is the class or method that an error names.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each check is a loop and a condition.
 */
final class Check
{
    /** No tensor has a longer dimension, and a product of two such sizes is still an int. */
    public const MAX_SIZE = (1 << 31) - 1;

    /** Each layer of a stack takes PHP's own memory, and running out of that cannot be caught. */
    public const MAX_LAYERS = 1024;

    /** @param array<string, int|float> $settings */
    public static function atLeast(string $owner, int $least, array $settings): void
    {
        foreach ($settings as $name => $value) {
            if (!is_finite($value) || $value < $least) {
                $shown = var_export($value, true);
                throw new ArgumentException("{$owner}: {$name} must be {$least} or more and finite, not {$shown}");
            }
        }
    }

    /** @param array<string, int|float> $settings */
    public static function between(string $owner, int $least, int $most, array $settings): void
    {
        foreach ($settings as $name => $value) {
            if (!($value >= $least && $value <= $most)) {
                throw new ArgumentException(
                    "{$owner}: {$name} must be from {$least} to {$most}, not " . Show::value($value),
                );
            }
        }
    }

    /** @param array<string, int|float> $settings */
    public static function positive(string $owner, array $settings, ?int $most = null): void
    {
        foreach ($settings as $name => $value) {
            if (!($value > 0 && $value <= ($most ?? PHP_FLOAT_MAX))) {
                $end = $most === null ? 'finite' : "at most {$most}";
                throw new ArgumentException("{$owner}: {$name} must be above 0 and {$end}, not " . Show::value($value));
            }
        }
    }

    /** @param list<string> $choices */
    public static function oneOf(string $owner, string $name, string $value, array $choices): void
    {
        if (!in_array($value, $choices, true)) {
            throw new ArgumentException(
                "{$owner}: {$name} must be one of " . Show::value($choices) . ', not ' . Show::value($value),
            );
        }
    }

    /**
     * A list of names. An int counts as one, since PHP turns a numeric array key into an int.
     *
     * @param array<array-key, mixed> $names
     */
    public static function names(string $owner, string $name, array $names): void
    {
        if (array_filter($names, static fn(mixed $one): bool => is_string($one) || is_int($one)) !== $names) {
            throw new ArgumentException("{$owner}: {$name} must be a list of strings, not " . Show::value($names));
        }
    }

    /**
     * The two ends of a finite range, the lower first.
     *
     * @param array<array-key, mixed> $ends
     * @return array{float, float}
     */
    public static function range(string $owner, string $name, array $ends): array
    {
        /** @var array{float, float} $range */
        $range = TypeCheck::like($ends, [0.0, 0.0], "{$owner}: {$name}");
        if (!is_finite($range[1] - $range[0]) || $range[0] > $range[1]) {
            throw new ArgumentException("{$owner}: {$name} must be finite and in order, not " . Show::value($ends));
        }
        return $range;
    }

    /**
     * A size for each of `$count` dimensions, from one for all or a list.
     *
     * @param int|array<mixed> $value
     * @param non-negative-int $count
     * @return list<int>
     */
    public static function sizes(string $owner, string $name, int|array $value, int $count, int $least): array
    {
        $sizes = is_int($value) ? array_fill(0, $count, $value) : $value;
        $isSize = static fn(mixed $size): bool => is_int($size) && $size >= $least && $size <= self::MAX_SIZE;
        if (array_map($isSize, $sizes) !== array_fill(0, $count, true)) {
            throw new ArgumentException(sprintf(
                '%s: %s must be an int from %d to %d or a list of %d, not %s',
                $owner,
                $name,
                $least,
                self::MAX_SIZE,
                $count,
                Show::value($value),
            ));
        }
        /** @var list<int> */
        return $sizes;
    }
}
