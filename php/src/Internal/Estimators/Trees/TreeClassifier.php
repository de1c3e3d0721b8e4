<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Closure;
use Override;
use Talario\Dataset;
use Talario\Explainable;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\BaseClassifier;
use Talario\Internal\Estimators\Base\ClassWeights;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Tensor;

/**
 * What the classifiers of trees share.
 *
 * @internal
 * @extends BaseClassifier<TreeModel>
 */
abstract class TreeClassifier extends BaseClassifier implements Explainable
{
    /** @use Inspection<LabelEncoder> */
    use Inspection;

    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        return (new FittedTrees($this->fitted()))->predict($samples);
    }

    #[Override]
    public function predictProba(Dataset|Tensor|iterable $samples): array
    {
        return (new FittedTrees($this->fitted()))->probabilities($samples, $this->fitted()->target->names);
    }

    /**
     * @param null|Tensor|iterable<mixed> $sampleWeight
     * @param Closure(TrainingSet): TreeModel $grow
     */
    protected function grow(
        Dataset $data,
        null|Tensor|iterable $sampleWeight,
        ClassWeights $classWeights,
        Closure $grow,
    ): static {
        return $this->learn($data, static fn(
            Dataset $rows,
            LabelEncoder $encoder,
        ): TreeModel => $grow(TrainingSet::ofClasses($rows, $sampleWeight, $encoder, $classWeights)));
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): TreeModel
    {
        return TreeModel::fromSaved($saved, $target);
    }
}
