<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Base\Features;
use Talario\Tensor;

/**
 * Fits a logistic regression, and throws if the fit has not converged.
 *
 * @internal
 */
final class LogisticSolver
{
    /** Nearly all fits need fewer steps. A `maxIter` below this asks for an early stop, which is then no error. */
    private const USUAL_ITERATIONS = 1000;

    /** A fit that stops short of its tolerance still counts as converged within this one, which is scikit-learn's. */
    private const CONVERGED = 1e-4;

    /** Up to this width, every fit first looks for nearly dependent columns. That is cubic in the width. */
    private const NARROW = 128;

    /** Up to this width, a fit that has not converged is tried again on principal axes. */
    private const WIDEST_ROTATED = 1024;

    /** @param float $penalty the factor on half the squared weights, relative to the sum of the rows' losses */
    public function __construct(
        private readonly float $penalty,
        private readonly bool $hasIntercept,
        private readonly int $maxIterations,
        private readonly float $tolerance,
    ) {}

    public function fit(Dataset $data, Tensor $labels, Tensor $classWeights): LogisticModel
    {
        $rotation = $this->rotation($data, self::NARROW);
        $start = fn(?Rotation $rotation): Lbfgs => new Lbfgs(
            new LogisticLoss(
                $rotation?->apply($data) ?? $data,
                $labels,
                $classWeights,
                $this->penalty,
                $this->hasIntercept,
            ),
        );
        $solver = $start($rotation);
        $model = $solver->minimize($this->tolerance, min($this->maxIterations, self::USUAL_ITERATIONS));
        if ($rotation === null && !$this->isFinished($model, $solver)) {
            $rotation = $this->rotation($data, self::WIDEST_ROTATED);
            $solver = $rotation === null ? $solver : $start($rotation);
        }
        // Almost separable classes can take thousands of steps, and their predictions change until the last.
        $model = $solver->minimize($this->tolerance, $this->maxIterations);
        if ($this->isFinished($model, $solver)) {
            return $model->after($rotation);
        }
        throw new ArgumentException(sprintf(
            'LogisticRegression: the fit has not converged after %d steps, with a gradient of %.1e; '
            . 'scale the columns down to about 1, as a StandardScaler does, or lower C, or raise %s',
            $model->iterations,
            $solver->error,
            $model->iterations === $this->maxIterations ? 'maxIter or tol' : 'tol',
        ));
    }

    /** Whether it has converged, or stopped as early as the user asked. */
    private function isFinished(LogisticModel $model, Lbfgs $solver): bool
    {
        return (
            $solver->error <= max($this->tolerance, self::CONVERGED)
            || $model->iterations === $this->maxIterations
            && $this->maxIterations < self::USUAL_ITERATIONS
        );
    }

    private function rotation(Dataset $data, int $widest): ?Rotation
    {
        return self::canRotate($data, $widest)
            ? Rotation::fit($data, (4 * $this->penalty) / count($data), $this->hasIntercept)
            : null;
    }

    private static function canRotate(Dataset $data, int $widest): bool
    {
        $width = $data->source()->width();
        return $width > 1 && $width <= min($widest, count($data) - 1) && !Features::areSparse($data);
    }
}
