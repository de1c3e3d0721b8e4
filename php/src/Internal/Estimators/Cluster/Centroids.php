<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Cluster;

use Override;
use Talario\Dataset;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\Points;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Geometry;
use Talario\Tensor;

/**
 * The centres of clusters. Its output for a row is the number of the nearest one.
 *
 * @internal
 */
final class Centroids implements Model
{
    /** @param Tensor $sizes how many rows each centre is the mean of */
    private function __construct(
        public readonly Points $centres,
        private readonly Tensor $sizes,
        public readonly float $inertia,
        public readonly int $iterations,
    ) {}

    /** Centres that have no rows yet. */
    public static function at(Points $seeds): self
    {
        return new self($seeds, Tensor::zeros([count($seeds)]), INF, 0);
    }

    public static function fromSaved(Saved $saved): self
    {
        return new self(
            Points::fromSaved($saved, 'centres'),
            $saved->tensor('sizes'),
            $saved->like('inertia', 0.0),
            $saved->count('iterations'),
        );
    }

    #[Override]
    public function toSaved(): array
    {
        $rest = ['sizes' => $this->sizes, 'inertia' => $this->inertia, 'iterations' => $this->iterations];
        return $this->centres->toSaved('centres') + $rest;
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor
    {
        return Geometry::assign(Points::of($rows)->index(), $this->centres->handle)[0]->unsqueeze(1);
    }

    /** The sum of the squared distances from these samples to their nearest centres. */
    public function inertiaOf(Points $samples): float
    {
        return Geometry::assign($samples->index(), $this->centres->handle)[1];
    }

    /**
     * Lloyd's algorithm: moves each centre to the mean of its earlier rows and of the samples that are nearest to it.
     *
     * @param float $tolerance it stops once the centres' squared moves in one round add up to at most this
     */
    public function fit(Points $samples, int $maxIterations = 1, float $tolerance = 0.0): self
    {
        $index = $samples->index();
        [$centres, $sizes, $rounds] = Geometry::lloyd(
            $index,
            $this->centres->handle,
            $this->sizes,
            $maxIterations,
            $tolerance,
        );
        return new self(
            new Points($centres),
            $sizes,
            Geometry::assign($index, $centres)[1],
            $this->iterations + $rounds,
        );
    }
}
