<?php

declare(strict_types=1);

namespace Talario\Internal\Distributions;

use Talario\Exception\ShapeException;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * Makes tensors of the numbers, arrays and tensors that a distribution is given.
 *
 * @internal
 */
final class Operands
{
    /** The least normal float32. Smaller ones count as 0. */
    public const TINY = 2 ** (-126);

    /** The gap between 1 and the next float32. */
    public const EPSILON = 2 ** (-23);

    /** @param Tensor|float|array<mixed> $value */
    public static function float(Tensor|float|array $value, ?string $device = null): Tensor
    {
        return match (true) {
            $value instanceof Tensor => $value->float(),
            is_array($value) => Tensor::from($value, device: $device)->float(),
            default => Tensor::full([], $value, device: $device),
        };
    }

    /**
     * Both as float32 of one shape. A number goes to the other's device.
     *
     * @param Tensor|float|array<mixed> $first
     * @param Tensor|float|array<mixed> $second
     * @return array{Tensor, Tensor}
     */
    public static function broadcast(string $owner, Tensor|float|array $first, Tensor|float|array $second): array
    {
        $left = self::float($first, $second instanceof Tensor ? $second->device() : null);
        $right = self::float($second, $left->device());
        if ($left->shape() === $right->shape()) {
            return [$left, $right];
        }
        $shape = self::shape($owner, $left->shape(), $right->shape());
        return [$left->expand($shape), $right->expand($shape)];
    }

    /**
     * @param list<int> $first
     * @param list<int> $second
     * @return list<int> the shape that both broadcast to
     */
    public static function shape(string $owner, array $first, array $second): array
    {
        $rank = max(count($first), count($second));
        $size = static fn(int $left, int $right): int => match (true) {
            $left === 1 => $right,
            $right === 1, $right === $left => $left,
            default => throw new ShapeException(
                "{$owner}: the shapes " . Show::value($first) . ' and ' . Show::value($second) . ' do not broadcast',
            ),
        };
        return array_map($size, array_pad($first, -$rank, 1), array_pad($second, -$rank, 1));
    }
}
