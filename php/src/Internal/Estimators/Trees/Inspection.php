<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\FittedModel;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Tensor;

/**
 * The methods that look into an estimator's trees.
 *
 * @internal
 * @template T of LabelEncoder|RegressionTarget|null
 */
trait Inspection
{
    /**
     * Exact TreeSHAP.
     *
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>}>
     */
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        return (new FittedTrees($this->fitted()))->explain($samples, $class);
    }

    /** @return array<array-key, float> each column's share of what the splits gained in training, the largest first */
    public function featureImportances(): array
    {
        return (new FittedTrees($this->fitted()))->importances();
    }

    /** @return array<array-key, list<int|float|string>> the known categories of each column that the trees use */
    public function categories(): array
    {
        return (new FittedTrees($this->fitted()))->categories();
    }

    /** @return FittedModel<TreeModel, T> */
    abstract protected function fitted(): FittedModel;
}
