<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Decision\BaseThresholdClassifier;
use Talario\Internal\Estimators\Decision\ThresholdModel;
use Talario\Internal\Support\Check;

/** Answers the positive one of two classes where a classifier gives it at least some probability. */
final class FixedThresholdClassifier extends BaseThresholdClassifier
{
    /**
     * @param Classifier $estimator which may be a pipeline
     * @param bool|int|float|string|null $posLabel the greater of two numbers, or true, by default; text has none
     * @param bool $prefit whether the estimator is fitted already. `fit()` then only notes the columns.
     */
    public function __construct(
        Classifier $estimator,
        public readonly float $threshold = 0.5,
        public readonly bool|int|float|string|null $posLabel = null,
        public readonly bool $prefit = false,
    ) {
        parent::__construct($estimator, $prefit);
        Check::between('FixedThresholdClassifier', 0, 1, ['threshold' => $threshold]);
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return $this->learn($data, function (Dataset $data, LabelEncoder $encoder): ThresholdModel {
            $positive = ThresholdModel::positive('FixedThresholdClassifier', $encoder, $this->posLabel);
            return new ThresholdModel($this->fittedOn($data), $positive, $this->threshold);
        });
    }
}
