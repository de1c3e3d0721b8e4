<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Closure;
use Generator;
use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Explainable;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\BaseClassifier;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Pipeline;
use Talario\Tensor;

/**
 * A classifier around another, or around a pipeline. It fits only copies, and its model gives probabilities.
 *
 * @internal
 * @template M of Model
 * @extends BaseClassifier<M>
 */
abstract class BaseMetaClassifier extends BaseClassifier implements Explainable
{
    /** @param bool $isPrefit whether the estimator is fitted already, and stays as it is */
    public function __construct(
        public readonly Classifier $estimator,
        private readonly bool $isPrefit,
    ) {
        $last = $estimator;
        while ($last instanceof Pipeline) {
            $last = $last->estimator();
        }
        if (!$last instanceof Classifier) {
            throw new ArgumentException(
                Show::className($this) . ': ' . Show::className($last) . ' is not a classifier',
            );
        }
    }

    /** Those of the classifier inside, whose score is then calibrated or compared with the threshold. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        $inner = $this->inner();
        return $inner instanceof Explainable
            ? $inner->explain($samples, $class)
            : throw new ArgumentException(
                Show::className($this) . ': ' . Show::className($inner) . ' has no explain()',
            );
    }

    /** The one fitted classifier that it rests on. */
    abstract protected function inner(): Classifier;

    #[Override]
    protected function probabilities(Tensor $scores): Tensor
    {
        return $scores;
    }

    /** @param ?LabelEncoder $known */
    #[Override]
    protected function target(Dataset $data, mixed $known): LabelEncoder
    {
        return $this->isPrefit
            ? LabelEncoder::sorted($this->estimator->classes())
            : LabelEncoder::fit($data)->expectSeveral();
    }

    /** @param Closure(Dataset, LabelEncoder): M $learn */
    #[Override]
    protected function learn(Dataset $data, Closure $learn): static
    {
        try {
            return parent::learn($data, $learn);
        } catch (ArgumentException $error) {
            // A fold's error counts the fold's rows. A fit on all of them names the row as the user knows it.
            if (preg_match('/\brow \d/', $error->getMessage()) === 1) {
                $this->fittedOn($data);
            }
            throw $error;
        }
    }

    /** Checks the `cv` setting. */
    protected function isPrefit(int|string $cv): bool
    {
        $owner = Show::className($this);
        is_int($cv) ? Check::atLeast($owner, 2, ['cv' => $cv]) : Check::oneOf($owner, 'cv', $cv, ['prefit']);
        return is_string($cv);
    }

    /** A copy of the estimator that is fitted on these rows, unless it was fitted already. */
    protected function fittedOn(Dataset $data): Classifier
    {
        $copy = clone $this->estimator;
        return $this->isPrefit ? $copy : $copy->fit($data);
    }

    /**
     * For each fold: a fitted copy, rows that it has not seen, and their class numbers. The folds follow the dataset's
     * groups and time. One whose training rows lack a class is passed over.
     *
     * @return Generator<int, array{Classifier, Dataset, Tensor}>
     */
    protected function heldOut(Dataset $data, LabelEncoder $encoder, int|string $cv, ?int $seed): Generator
    {
        $labels = $encoder->encode($data)->to('cpu');
        if (!is_int($cv)) {
            yield [$this->fittedOn($data), $data, $labels];
            return;
        }
        $splitter = new Splitter(
            count($this->expectRows($data, $cv)),
            $data->splitKeys(),
            Splitter::strata($labels),
            $seed,
        );
        [$fold, $used] = [$splitter->innerFolds($cv), 0];
        for ($index = 0; $index < $cv; $index++) {
            [$train, $test] = $fold($index);
            if (count($test) > 0 && self::hasEveryClass($labels->indexSelect(0, $train), $encoder)) {
                $used++;
                yield [$this->fittedOn($data->take($train)), $data->take($test), $labels->indexSelect(0, $test)];
            }
        }
        if ($used === 0) {
            throw $this->tooRare($encoder);
        }
    }

    protected function tooRare(LabelEncoder $encoder): ArgumentException
    {
        return new ArgumentException(
            Show::className($this)
                . ": no fold has all of the classes {$encoder}; a class has too few rows, groups or times",
        );
    }

    protected static function hasEveryClass(Tensor $labels, LabelEncoder $encoder): bool
    {
        return Tensor::zeros([count($encoder)], DType::Int64, 'cpu')->scatter(0, $labels, 1)->amin()->item() === 1;
    }
}
