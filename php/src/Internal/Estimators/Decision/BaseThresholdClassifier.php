<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Override;
use Talario\Classifier;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Tensor;

/**
 * A classifier that answers the positive one of two classes from some probability up.
 *
 * @internal
 * @extends BaseMetaClassifier<ThresholdModel>
 */
abstract class BaseThresholdClassifier extends BaseMetaClassifier
{
    /** A copy of the fitted classifier that gives the probabilities. */
    public function estimator(): Classifier
    {
        return clone $this->fitted()->model->estimator;
    }

    #[Override]
    protected function inner(): Classifier
    {
        return $this->fitted()->model->estimator;
    }

    #[Override]
    protected function decide(Tensor $scores): Tensor
    {
        return $this->fitted()->model->decide($scores);
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): ThresholdModel
    {
        return ThresholdModel::fromSaved($saved);
    }
}
