<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Trees\Boosting;
use Talario\Internal\Estimators\Trees\TreeRegressor;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/** Gradient-boosted trees that predict a number. They take text, dates and missing cells as they are. */
final class HistGradientBoostingRegressor extends TreeRegressor
{
    private const LOSSES = ['squared_error', 'absolute_error', 'quantile', 'poisson', 'gamma'];

    /**
     * @param string $loss 'squared_error', 'absolute_error', 'quantile', 'poisson' or 'gamma'
     * @param ?float $quantile the one to predict, for that loss
     * @param int $maxIter the most iterations
     * @param float $maxFeatures the share of the columns that each split chooses from
     * @param list<int|string> $categoricalFeatures columns whose numbers are categories. Text always is.
     * @param array<array-key, int> $monotonicCst by column: 1 if the prediction may only rise with it, or -1
     * @param bool|string $earlyStopping whether to hold out rows to decide when to stop; 'auto' does past 10,000 rows
     * @param float $tol as a share of the held-out loss without any tree
     * @mago-expect lint:excessive-parameter-list They are scikit-learn's.
     */
    public function __construct(
        public readonly string $loss = 'squared_error',
        public readonly ?float $quantile = null,
        public readonly float $learningRate = 0.1,
        public readonly int $maxIter = 100,
        public readonly ?int $maxLeafNodes = 31,
        public readonly ?int $maxDepth = null,
        public readonly int $minSamplesLeaf = 20,
        public readonly float $l2Regularization = 0.0,
        public readonly float $maxFeatures = 1.0,
        public readonly int $maxBins = 255,
        public readonly array $categoricalFeatures = [],
        public readonly array $monotonicCst = [],
        public readonly bool|string $earlyStopping = 'auto',
        public readonly float $validationFraction = 0.1,
        public readonly int $nIterNoChange = 10,
        public readonly float $tol = 1e-7,
        public readonly ?int $randomState = null,
    ) {
        $owner = 'HistGradientBoostingRegressor';
        Check::oneOf($owner, 'loss', $loss, self::LOSSES);
        if ($loss === 'quantile' && !($quantile !== null && $quantile > 0 && $quantile < 1)) {
            throw new ArgumentException("{$owner}: quantile must be between 0 and 1, not " . Show::value($quantile));
        }
        if ($loss !== 'quantile' && $quantile !== null) {
            throw new ArgumentException("{$owner}: quantile goes with loss: 'quantile', not '{$loss}'");
        }
        // This checks the other settings.
        new Boosting($this);
    }

    /** @param null|Tensor|iterable<mixed> $sampleWeight a number for each row */
    #[Override]
    public function fit(Dataset $data, null|Tensor|iterable $sampleWeight = null): static
    {
        return $this->grow($data, $sampleWeight, (new Boosting($this))->fit(...));
    }

    /** How many iterations it kept. */
    public function nIter(): int
    {
        return $this->fitted()->model->iterations;
    }
}
