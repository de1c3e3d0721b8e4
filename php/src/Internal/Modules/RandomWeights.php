<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Talario\DType;
use Talario\Tensor;

/**
 * The initialisers that take more than one op: the truncated normal and the orthogonal.
 *
 * @internal
 */
final class RandomWeights
{
    /** Draws stop where the density is exp(-NEGLIGIBLE / 2) of its peak, since 24 random bits never accept one there. */
    private const NEGLIGIBLE = 40.0;

    /**
     * By rejection sampling, since float32 is too coarse to invert the distribution in its tails.
     *
     * @param list<int> $shape
     */
    public static function truncatedNormal(
        array $shape,
        float $mean,
        float $std,
        float $a,
        float $b,
        string $device,
    ): Tensor {
        // Draws are measured in standard deviations from the peak, the likeliest value within the bounds.
        $peak = max($a, min($mean, $b));
        [$low, $high, $offset] = [($a - $peak) / $std, ($b - $peak) / $std, ($peak - $mean) / $std];
        $reach = self::NEGLIGIBLE / (sqrt(($offset * $offset) + self::NEGLIGIBLE) + abs($offset));
        $result = Tensor::zeros($shape, device: $device);
        $missing = Tensor::ones($shape, DType::Bool, $device);
        do {
            if ($low <= -1 && $high >= 1) {
                $draw = Tensor::randnLike($result);
                $rejected = $draw->lt($low)->logicalOr($draw->gt($high));
            } else {
                $draw = Tensor::zerosLike($result)->uniform_(max($low, -$reach), min($high, $reach));
                $rejected = Tensor::randLike($result)->gt($draw->add(2 * $offset)->mul($draw)->mul(-0.5)->exp());
            }
            [$result, $missing] = [$draw->where($missing, $result), $missing->logicalAnd($rejected)];
        } while ($missing->any()->item());
        return $result->mul($std)->add($peak)->clamp($a, $b);
    }

    /** A matrix drawn uniformly from those whose rows are orthonormal, or whose columns are if they are fewer. */
    public static function orthogonal(int $rows, int $columns, string $device): Tensor
    {
        $draw = Tensor::randn([min($rows, $columns), max($rows, $columns)], device: $device);
        // Rounding leaves one pass short of orthogonal when the draw is nearly singular, as square ones often are.
        $basis = self::gramSchmidt(self::gramSchmidt($draw));
        return $rows > $columns ? $basis->t() : $basis;
    }

    /** It recurses on halves, so that nearly all the work is in large products. */
    private static function gramSchmidt(Tensor $vectors): Tensor
    {
        $count = count($vectors);
        if ($count === 1) {
            return $vectors->div($vectors->square()->sum()->sqrt());
        }
        $half = intdiv($count, 2);
        [$first, $rest] = [
            self::gramSchmidt($vectors->narrow(0, 0, $half)),
            $vectors->narrow(0, $half, $count - $half),
        ];
        return Tensor::cat([$first, self::gramSchmidt($rest->sub($rest->matmul($first->t())->matmul($first)))]);
    }
}
