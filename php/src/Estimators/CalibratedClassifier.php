<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Estimators\Decision\BaseMetaClassifier;
use Talario\Internal\Estimators\Decision\CalibratedModel;
use Talario\Internal\Estimators\Decision\Calibrator;
use Talario\Internal\Estimators\Decision\Responses;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Corrects a classifier's probabilities, so that of the rows that get 0.2, a fifth have the class. It learns the
 * correction from rows that the classifier was not fitted on.
 *
 * @extends BaseMetaClassifier<CalibratedModel>
 */
final class CalibratedClassifier extends BaseMetaClassifier
{
    /**
     * @param Classifier $estimator which may be a pipeline
     * @param string $method 'sigmoid', or 'isotonic', which fits any rising shape and needs a thousand rows or so
     * @param int|string $cv a number of folds; or 'prefit', if the estimator was fitted on other rows
     * @param bool $ensemble whether to average a calibrated copy from each fold, or to calibrate one of all the rows
     * @param ?int $randomState shuffles the folds
     */
    public function __construct(
        Classifier $estimator,
        public readonly string $method = 'sigmoid',
        public readonly int|string $cv = 5,
        public readonly bool $ensemble = true,
        public readonly ?int $randomState = null,
    ) {
        parent::__construct($estimator, $this->isPrefit($cv));
        Check::oneOf('CalibratedClassifier', 'method', $method, ['sigmoid', 'isotonic']);
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return Seeded::run($this->randomState, fn(): static => $this->learn($data, $this->calibrate(...)));
    }

    /** @return list<Classifier> copies of the fitted classifiers */
    public function estimators(): array
    {
        return array_map(static fn(Classifier $one): Classifier => clone $one, $this->fitted()->model->estimators());
    }

    #[Override]
    protected function inner(): Classifier
    {
        $estimators = $this->fitted()->model->estimators();
        return count($estimators) === 1
            ? $estimators[0]
            : throw new ArgumentException(
                'CalibratedClassifier: a mean of several classifiers has no exact contributions; fit it with ensemble: false',
            );
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): CalibratedModel
    {
        return CalibratedModel::fromSaved($saved, $this->method, count($target));
    }

    private function calibrate(Dataset $data, LabelEncoder $encoder): CalibratedModel
    {
        [$members, $scores, $labels] = [[], [], []];
        foreach ($this->heldOut($data, $encoder, $this->cv, $this->randomState) as [$estimator, $rows, $actual]) {
            $own = Responses::scores($estimator, $rows);
            if ($this->ensemble) {
                $members[] = [$estimator, Calibrator::fit($this->method, $own, $actual)];
            } else {
                [$scores[], $labels[]] = [$own, $actual];
            }
        }
        return new CalibratedModel(
            $this->ensemble
                ? $members
                : [
                    [
                        $this->fittedOn($data),
                        Calibrator::fit($this->method, Tensor::cat($scores), Tensor::cat($labels)),
                    ],
                ],
        );
    }
}
