<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Cluster;

use Talario\Internal\Estimators\Base\Points;
use Talario\Internal\Geometry;
use Talario\Tensor;

/**
 * Greedy k-means++: each seed is the best of a few rows, drawn by their squared distance from the seeds so far.
 *
 * @internal
 */
final class KMeansPlusPlus
{
    /** @param float $variance of the samples. In units of it, their squared distances fit float32. */
    public static function seeds(Points $samples, int $count, float $variance): Points
    {
        $distancesTo = static fn(Tensor $rows): Tensor => Geometry::seedDistances(
            $samples->index(),
            $samples->take($rows)->handle,
            $variance > 0 ? $variance : 1.0,
        );
        $seeds = [Tensor::randint(count($samples), [1])];
        $nearest = $distancesTo($seeds[0]);
        while (count($seeds) < $count) {
            // Sampling by running sums makes the choice insensitive to how the distances were rounded.
            $sums = $nearest->flatten()->cumsum(0);
            $candidates = $sums->lt(Tensor::rand([2 + (int) log($count), 1])->mul($sums[-1]))->sum(1);
            $outcomes = $distancesTo($candidates)->minimum($nearest);
            $best = $outcomes->sum(0)->argmin()->unsqueeze(0);
            [$seeds[], $nearest] = [$candidates->indexSelect(0, $best), $outcomes->indexSelect(1, $best)];
        }
        return $samples->take(Tensor::cat($seeds));
    }
}
