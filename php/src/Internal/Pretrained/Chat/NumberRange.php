<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Closure;
use stdClass;
use Talario\Internal\Pretrained\Text\ChatJson;
use Throwable;

/**
 * Narrows a schema's bounds. llguidance holds them as floats and compares digits, and PHP rounds the digits again, so
 * 1.00000000000000001 would pass as more than 1, and a long integer would become a float.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A bound may be absent, inclusive, or exclusive in two notations.
 */
final class NumberRange
{
    /** Just inside PHP's integers. */
    private const LARGEST = 9.223_372e18;

    /** Up to here, a float keeps enough decimals to stay a multiple of something. */
    private const LARGEST_MULTIPLE = 1e12;

    /** Each bound with its exclusive form, and the direction from it into the range. */
    private const BOUNDS = ['minimum' => ['exclusiveMinimum', 1], 'maximum' => ['exclusiveMaximum', -1]];

    /**
     * @param array<array-key, mixed> $schema
     * @param Closure(string, string): Throwable $error takes a keyword and its fault
     * @return array<array-key, mixed>
     */
    public static function narrowed(array $schema, Closure $error): array
    {
        $isInteger = in_array('integer', ChatJson::members($schema['type'] ?? null), true);
        $keywords = array_flip(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf']);
        if (!$isInteger && array_intersect_key($schema, $keywords) === []) {
            return $schema;
        }
        $largest = !$isInteger && array_key_exists('multipleOf', $schema) ? self::LARGEST_MULTIPLE : self::LARGEST;
        foreach (self::BOUNDS as $inclusive => [$exclusive, $inward]) {
            $given = self::given($schema, $inclusive, $exclusive);
            [$schema[$inclusive], $tightest] = [-$inward * $largest, -$largest];
            unset($schema[$exclusive]);
            /** @var mixed $bound */
            foreach ($given as $keyword => $bound) {
                if (!is_int($bound) && !is_float($bound) || ($inward * $bound) > $largest) {
                    throw $error($keyword, sprintf('must be a number within ±%.7H', $largest));
                }
                // Coming from zero, a number can end at any digit, so it is stopped before it would be rounded.
                $isKept = self::areExact($bound) && ($keyword === $inclusive || ($inward * $bound) <= 0);
                if (($inward * $bound) >= $tightest) {
                    $schema[$isKept ? $keyword : $inclusive] = $isKept ? $bound : self::moved($bound, $inward);
                    $tightest = $inward * $bound;
                }
            }
        }
        return $schema;
    }

    /** Whether every number in a value of JSON passes through llguidance as it is. */
    public static function areExact(mixed $value): bool
    {
        return match (true) {
            is_int($value) => abs($value) <= (2 ** 53),
            is_float($value) => abs($value) <= (2 ** 53) && self::rounded($value) === $value,
            is_array($value), $value instanceof stdClass => !in_array(
                false,
                array_map(self::areExact(...), (array) $value),
                true,
            ),
            default => true,
        };
    }

    /**
     * @param array<array-key, mixed> $schema
     * @return array<string, mixed> those of the two bounds that it has
     */
    private static function given(array $schema, string $inclusive, string $exclusive): array
    {
        // In draft 4, a flag makes the inclusive bound exclusive.
        $given = match ($schema[$exclusive] ?? false) {
            true => [$exclusive => $schema[$inclusive] ?? null],
            false => [$inclusive => $schema[$inclusive] ?? null],
            default => [$inclusive => $schema[$inclusive] ?? null, $exclusive => $schema[$exclusive]],
        };
        return array_filter($given, static fn(mixed $bound): bool => $bound !== null);
    }

    /** A number of 15 digits that lies just beside this one. */
    private static function moved(int|float $number, int $direction): float
    {
        return self::rounded($number + ($direction * abs($number) * 1e-14));
    }

    private static function rounded(int|float $number): float
    {
        return floatval(sprintf('%.14e', $number));
    }
}
