<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Estimators\Decision\BaseThresholdClassifier;
use Talario\Internal\Estimators\Decision\Responses;
use Talario\Internal\Estimators\Decision\ThresholdModel;
use Talario\Internal\Estimators\Decision\ThresholdSearch;
use Talario\Tensor;

/** Answers the positive one of two classes from the probability that scores best, or costs least, on held-out rows. */
final class TunedThresholdClassifier extends BaseThresholdClassifier
{
    private readonly ThresholdSearch $search;

    /**
     * @param Classifier $estimator which may be a pipeline
     * @param ?string $scoring 'balanced_accuracy', which is the default, 'f1' or 'accuracy'
     * @param int|list<float> $thresholds how many to try, from the least probability to the greatest; or which
     * @param int|string $cv a number of folds; or 'prefit', if the estimator was fitted on other rows
     * @param ?int $randomState shuffles the folds
     * @param bool|int|float|string|null $posLabel the greater of two numbers, or true, by default; text has none
     * @param ?array<string, int|float> $costs in place of a score: of a 'falsePositive' and a 'falseNegative', and
     *     optionally of a 'truePositive' and a 'trueNegative'
     */
    public function __construct(
        Classifier $estimator,
        public readonly ?string $scoring = null,
        public readonly int|array $thresholds = 100,
        public readonly int|string $cv = 5,
        public readonly ?int $randomState = null,
        public readonly bool|int|float|string|null $posLabel = null,
        public readonly ?array $costs = null,
    ) {
        parent::__construct($estimator, $this->isPrefit($cv));
        $this->search = new ThresholdSearch($scoring, $costs, $thresholds);
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return Seeded::run($this->randomState, fn(): static => $this->learn($data, $this->tune(...)));
    }

    public function bestThreshold(): float
    {
        return $this->fitted()->model->threshold;
    }

    /** The mean score of that threshold over the folds. With costs, it is minus the mean cost of a row. */
    public function bestScore(): float
    {
        return $this->fitted()->model->score ?? NAN;
    }

    private function tune(Dataset $data, LabelEncoder $encoder): ThresholdModel
    {
        [$positive, $folds] = [ThresholdModel::positive('TunedThresholdClassifier', $encoder, $this->posLabel), []];
        foreach ($this->heldOut($data, $encoder, $this->cv, $this->randomState) as [$estimator, $rows, $actual]) {
            $folds[] = [$actual->eq($positive), Responses::probabilities($estimator, $rows)->select(1, $positive)];
        }
        if (
            $folds === []
            || !self::hasEveryClass(Tensor::cat(array_values(array_column($folds, 0)))->long(), $encoder)
        ) {
            throw $this->tooRare($encoder);
        }
        [$threshold, $score] = $this->search->best($folds);
        return new ThresholdModel($this->fittedOn($data), $positive, $threshold, $score);
    }
}
