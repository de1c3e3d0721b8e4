<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Dataset;
use Talario\Internal\Estimators\Trees\Forest;
use Talario\Internal\Estimators\Trees\TreeRegressor;
use Talario\Tensor;

/** The mean of deep trees, each on its own draw of the rows. They take text, dates and missing cells as they are. */
final class RandomForestRegressor extends TreeRegressor
{
    /**
     * @param null|int|float|string $maxFeatures the columns that each split chooses from: 'sqrt', 'log2', a count, or as
     *     a float, a share
     * @param null|int|float $maxSamples the rows that each tree draws: a count, or as a float, a share
     */
    public function __construct(
        public readonly int $nEstimators = 100,
        public readonly ?int $maxDepth = null,
        public readonly int $minSamplesSplit = 2,
        public readonly int $minSamplesLeaf = 1,
        public readonly null|int|float|string $maxFeatures = 1.0,
        public readonly bool $bootstrap = true,
        public readonly ?int $randomState = null,
        public readonly null|int|float $maxSamples = null,
    ) {
        // This checks the settings.
        new Forest($this);
    }

    /** @param null|Tensor|iterable<mixed> $sampleWeight a number for each row */
    #[Override]
    public function fit(Dataset $data, null|Tensor|iterable $sampleWeight = null): static
    {
        return $this->grow($data, $sampleWeight, (new Forest($this))->fit(...));
    }
}
