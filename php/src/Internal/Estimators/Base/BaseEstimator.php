<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Closure;
use Override;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\Schema;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;

/**
 * Fitting and saving, for all estimators. The state is the constructor's arguments and one `FittedModel`. A fit replaces
 * that as its last step, so one that throws changes nothing.
 *
 * @internal
 * @template M of Model
 * @template T of LabelEncoder|RegressionTarget|null
 */
abstract class BaseEstimator implements Estimator
{
    /** @var ?FittedModel<M, T> */
    private ?FittedModel $fit = null;

    #[Override]
    public function toSaved(): array
    {
        return ['settings' => Constructor::argumentsOf($this), 'fit' => $this->fit?->toSaved()];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        $fields = new Saved($saved);
        /** @var static $estimator */
        $estimator = Constructor::call(static::class, $fields->like('settings', []));
        if ($fields->has('fit')) {
            $fit = $fields->part('fit');
            $target = $estimator->savedTarget($fit->part('target'));
            $model = $estimator->savedModel($fit->part('model'), $target);
            $estimator->fit = new FittedModel(Schema::fromSaved($fit->like('columns', [])), $target, $model);
        }
        return $estimator;
    }

    /**
     * How the label of a training set is turned into numbers, or null if there is no label.
     *
     * @param ?T $known the encoding of the fit so far, in `partialFit`
     * @return T
     */
    abstract protected function target(Dataset $data, mixed $known): LabelEncoder|RegressionTarget|null;

    /** @return T */
    abstract protected function savedTarget(Saved $saved): LabelEncoder|RegressionTarget|null;

    /**
     * @param T $target
     * @return M
     */
    abstract protected function savedModel(Saved $saved, mixed $target): Model;

    /** @return FittedModel<M, T> */
    protected function fitted(): FittedModel
    {
        return (
            $this->fit ?? throw new ArgumentException(Show::className($this) . ': it is not fitted; call fit() first')
        );
    }

    /**
     * Fits from the start.
     *
     * @param Closure(Dataset, T): M $learn
     */
    protected function learn(Dataset $data, Closure $learn): static
    {
        if ($this->expectRows($data)->source()->width() === 0) {
            throw new ArgumentException('the dataset has no columns to learn from');
        }
        $schema = Schema::of($data);
        $target = $this->target($data, null);
        $this->fit = new FittedModel($schema, $target, Engine::noGrad(static fn(): Model => $learn($data, $target)));
        return $this;
    }

    /**
     * Continues the fit, or starts one.
     *
     * @param Closure(Dataset, T, ?FittedModel<M, T>): M $learn whose last argument is the fit so far
     */
    protected function learnMore(Dataset $data, Closure $learn): static
    {
        $earlier = $this->fit;
        if ($earlier === null) {
            return $this->learn($data, static fn(Dataset $rows, mixed $target): Model => $learn($rows, $target, null));
        }
        $data = $earlier->conform($earlier->schema->conformLabel($this->expectRows($data)));
        $target = $this->target($data, $earlier->target);
        $this->fit = $earlier->run(
            static fn(): FittedModel => new FittedModel($earlier->schema, $target, $learn($data, $target, $earlier)),
        );
        return $this;
    }

    protected function expectRows(Dataset $data, int $least = 1): Dataset
    {
        return count($data) >= $least
            ? $data
            : throw new ArgumentException(sprintf(
                '%s: the dataset has %d rows, and it needs %d or more',
                Show::className($this),
                count($data),
                $least,
            ));
    }
}
