<?php

declare(strict_types=1);

namespace Talario\Internal;

use Talario\Exception\ArgumentException;

/**
 * Checks of constructor arguments, so that a mistake is reported where it was made.
 *
 * @internal
 */
final class Settings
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
                    "{$owner}: {$name} must be from {$least} to {$most}, not " . self::show($value),
                );
            }
        }
    }

    /** @param list<string> $choices */
    public static function oneOf(string $owner, string $name, string $value, array $choices): void
    {
        if (!in_array($value, $choices, true)) {
            throw new ArgumentException(
                "{$owner}: {$name} must be one of " . self::show($choices) . ', not ' . self::show($value),
            );
        }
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
                self::show($value),
            ));
        }
        /** @var list<int> */
        return $sizes;
    }

    /** A class's name without its namespace. */
    public static function owner(object $object): string
    {
        $name = get_debug_type($object);
        return substr($name, (int) strrpos("\\{$name}", '\\'));
    }

    /** A setting or a shape, as it would be written in PHP. */
    public static function show(mixed $value): string
    {
        return is_array($value)
            ? '[' . implode(', ', array_map(self::showItem(...), $value)) . ']'
            : self::showItem($value);
    }

    private static function showItem(mixed $value): string
    {
        return is_scalar($value) ? var_export($value, true) : get_debug_type($value);
    }
}
