<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Dataset;
use Talario\Internal\Estimators\Base\ClassWeights;
use Talario\Internal\Estimators\Trees\Boosting;
use Talario\Internal\Estimators\Trees\FittedTrees;
use Talario\Internal\Estimators\Trees\TreeClassifier;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** Gradient-boosted trees that predict a class. They take text, dates and missing cells as they are. */
final class HistGradientBoostingClassifier extends TreeClassifier
{
    /**
     * @param int $maxIter the most iterations
     * @param float $maxFeatures the share of the columns that each split chooses from
     * @param list<int|string> $categoricalFeatures columns whose numbers are categories. Text always is.
     * @param array<array-key, int> $monotonicCst by column: 1 if the second of two classes may only rise with it, or -1
     * @param bool|string $earlyStopping whether to hold out rows to decide when to stop; 'auto' does past 10,000 rows
     * @param float $tol as a share of the held-out loss without any tree
     * @param null|string|array<array-key, int|float> $classWeight 'balanced', or a weight for each class
     * @mago-expect lint:excessive-parameter-list They are scikit-learn's.
     */
    public function __construct(
        public readonly string $loss = 'log_loss',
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
        public readonly null|string|array $classWeight = null,
    ) {
        Check::oneOf('HistGradientBoostingClassifier', 'loss', $loss, ['log_loss']);
        // These check the other settings.
        new Boosting($this);
        $this->weights();
    }

    /** @param null|Tensor|iterable<mixed> $sampleWeight a number for each row */
    #[Override]
    public function fit(Dataset $data, null|Tensor|iterable $sampleWeight = null): static
    {
        return $this->grow($data, $sampleWeight, $this->weights(), (new Boosting($this))->fit(...));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, float|array<array-key, float>> the log-odds of the second of two classes, or logits by class
     */
    public function decisionFunction(Dataset|Tensor|iterable $samples): array
    {
        return (new FittedTrees($this->fitted()))->margins($samples, $this->fitted()->target->names);
    }

    /** How many iterations it kept. */
    public function nIter(): int
    {
        return $this->fitted()->model->iterations;
    }

    private function weights(): ClassWeights
    {
        return new ClassWeights('HistGradientBoostingClassifier', $this->classWeight);
    }
}
