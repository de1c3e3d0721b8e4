<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Override;
use Talario\Dataset;
use Talario\Explainable;
use Talario\Internal\Estimators\Base\BaseRegressor;
use Talario\Internal\Estimators\Base\Explanations;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Tensor;

/**
 * What `LinearRegression` and `Ridge` share.
 *
 * @internal
 * @extends BaseRegressor<LinearModel>
 */
abstract class LinearRegressor extends BaseRegressor implements Explainable
{
    /** @return array<array-key, float> by column, or by position if the columns are unnamed or sparse */
    public function coef(): array
    {
        return $this->fitted()->schema->keyed($this->fitted()->model->coefficients);
    }

    public function intercept(): float
    {
        return $this->fitted()->model->intercept;
    }

    /** Each column's coefficient times its distance from its mean. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        return Explanations::of($this->fitted(), $samples, $class, $this->fitted()->model->explain(...));
    }

    protected function solve(Dataset $data, float $alpha, bool $fitIntercept): static
    {
        return $this->learn($data, static fn(): LinearModel => LinearModel::fit($data, $alpha, $fitIntercept));
    }

    /** The label is used as it is. */
    #[Override]
    protected function target(Dataset $data, mixed $known): RegressionTarget
    {
        return new RegressionTarget();
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): LinearModel
    {
        return LinearModel::fromSaved($saved);
    }
}
