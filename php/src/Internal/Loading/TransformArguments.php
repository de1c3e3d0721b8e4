<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * Reads the forms that torchvision allows for a transform's arguments. `$owner` is the transform that an error names.
 *
 * @internal
 */
final class TransformArguments
{
    /** No image has a longer side. */
    public const MAX_SIDE = 65_535;

    /**
     * @param int|array<mixed> $size
     * @return list<int> a height and a width
     */
    public static function size(string $owner, int|array $size): array
    {
        $sides = Check::sizes($owner, 'size', self::single($size), 2, 1);
        Check::between($owner, 1, self::MAX_SIDE, ['the height' => $sides[0], 'the width' => $sides[1]]);
        return $sides;
    }

    /**
     * A list of one int as that int.
     *
     * @param int|array<mixed> $value
     * @return int|array<mixed>
     */
    public static function single(int|array $value): int|array
    {
        return is_array($value) && count($value) === 1 && is_int($value[0] ?? null) ? (int) $value[0] : $value;
    }

    /** Null for the nearest pixel. */
    public static function filter(string $owner, string $interpolation): ?string
    {
        Check::oneOf($owner, 'interpolation', $interpolation, ['nearest', 'bilinear', 'bicubic', 'lanczos', 'hamming']);
        return $interpolation === 'nearest' ? null : $interpolation;
    }

    /**
     * @param int|array<mixed> $fill
     * @return list<int> the levels of red, green and blue
     */
    public static function colour(string $owner, int|array $fill): array
    {
        $levels = Check::sizes($owner, 'fill', self::single($fill), 3, 0);
        Check::between($owner, 0, 255, ['fill' => max([0, ...$levels])]);
        return $levels;
    }

    /**
     * @param array<mixed> $scale
     * @param array<mixed> $ratio
     * @return array<string, array{float, float}> the ranges of a random rectangle's area and shape
     */
    public static function rectangle(string $owner, array $scale, array $ratio): array
    {
        $ranges = ['scale' => Check::range($owner, 'scale', $scale), 'ratio' => Check::range($owner, 'ratio', $ratio)];
        Check::atLeast($owner, 0, ['scale' => $ranges['scale'][0]]);
        Check::positive($owner, ['ratio' => $ranges['ratio'][0]]);
        return $ranges;
    }

    /**
     * @param float|array<mixed> $values
     * @return list<float> one for all channels, or one for each
     */
    public static function perChannel(string $owner, string $name, float|array $values): array
    {
        $list = TypeCheck::floats((array) $values, "{$owner}: {$name}");
        $isFloat32 = static fn(float $value): bool => abs($value) < 3.4e38;
        return in_array(count($list), [1, 3], strict: true) && array_filter($list, $isFloat32) === $list
            ? $list
            : throw new ArgumentException("{$owner}: {$name} must be 1 or 3 finite numbers, not " . Show::value($list));
    }
}
