<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Closure;
use Override;
use Talario\Dataset;
use Talario\Explainable;
use Talario\Internal\Estimators\Base\BaseRegressor;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Tensor;

/**
 * What the regressors of trees share.
 *
 * @internal
 * @extends BaseRegressor<TreeModel>
 */
abstract class TreeRegressor extends BaseRegressor implements Explainable
{
    /** @use Inspection<RegressionTarget> */
    use Inspection;

    /**
     * @param null|Tensor|iterable<mixed> $sampleWeight
     * @param Closure(TrainingSet): TreeModel $grow
     */
    protected function grow(Dataset $data, null|Tensor|iterable $sampleWeight, Closure $grow): static
    {
        return $this->learn($data, static fn(Dataset $rows): TreeModel => $grow(TrainingSet::ofNumbers(
            $rows,
            $sampleWeight,
        )));
    }

    /** The label is used as it is. */
    #[Override]
    protected function target(Dataset $data, mixed $known): RegressionTarget
    {
        return new RegressionTarget();
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): TreeModel
    {
        return TreeModel::fromSaved($saved);
    }
}
