<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators;

use Override;
use Talario\Dataset;
use Talario\Internal\Data\FrameSource;
use Talario\Tensor;

/**
 * @internal
 * @extends BaseRegressor<Hyperplane>
 */
abstract class LinearRegressor extends BaseRegressor
{
    /** @return list<float> */
    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        $fit = $this->fitted();
        $data = $fit->columns->conform($samples);
        $isDenseTable = $data->source() instanceof FrameSource && !in_array('sparse', $data->schema(), strict: true);
        return $isDenseTable && count($data) > 0 ? $fit->model->exactly($data) : parent::predict($data);
    }

    /** @return array<array-key, float> by column, or by position if the columns are unnamed or sparse */
    public function coef(): array
    {
        return $this->fitted()->columns->keyed($this->fitted()->model->coefficients);
    }

    public function intercept(): float
    {
        return $this->fitted()->model->intercept;
    }

    protected function solve(Dataset $data, float $alpha, bool $fitIntercept): static
    {
        return $this->learn($data, static fn(Matrix $samples): Hyperplane => Hyperplane::fit(
            $samples,
            $data,
            $alpha,
            $fitIntercept,
        ));
    }

    #[Override]
    protected function target(Dataset $data, ?Target $known): Quantity
    {
        return new Quantity();
    }

    #[Override]
    protected function savedModel(Saved $saved, Target $target): Hyperplane
    {
        return Hyperplane::fromSaved($saved);
    }
}
