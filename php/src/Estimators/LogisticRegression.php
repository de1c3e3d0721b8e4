<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Explainable;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\BaseClassifier;
use Talario\Internal\Estimators\Base\ClassWeights;
use Talario\Internal\Estimators\Base\Explanations;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Linear\LogisticModel;
use Talario\Internal\Estimators\Linear\LogisticSolver;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * A linear classifier with an L2 penalty, multinomial for more than two classes.
 *
 * @extends BaseClassifier<LogisticModel>
 */
final class LogisticRegression extends BaseClassifier implements Explainable
{
    private readonly ClassWeights $weights;

    /**
     * @param float $C the inverse of the penalty's strength; INF for none
     * @param null|string|array<array-key, int|float> $classWeight 'balanced', or by class
     * @param int $maxIter a fit that has not converged by then throws; below 1,000, it just stops
     * @param float $tol on the gradient, as if the columns were standardised
     */
    public function __construct(
        public readonly float $C = 1.0,
        public readonly bool $fitIntercept = true,
        public readonly null|string|array $classWeight = null,
        public readonly int $maxIter = 5000,
        public readonly float $tol = 1e-6,
    ) {
        if (is_nan($C) || $C <= 0) {
            throw new ArgumentException('LogisticRegression: C must be above 0, not ' . Show::value($C));
        }
        Check::atLeast('LogisticRegression', 1, ['maxIter' => $maxIter]);
        Check::atLeast('LogisticRegression', 0, ['tol' => $tol]);
        $this->weights = new ClassWeights('LogisticRegression', $classWeight);
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return $this->learn($data, $this->solve(...));
    }

    /** @return list<array<array-key, float>> for each class, or only the second of two: by column, or else by position */
    public function coef(): array
    {
        return array_map($this->fitted()->schema->keyed(...), $this->fitted()->model->coefficients());
    }

    /** @return list<float> for each class, or only the second of two */
    public function intercept(): array
    {
        return $this->fitted()->model->intercepts();
    }

    /** Each column's coefficient times its distance from its mean, in log-odds or logits. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        return Explanations::of($this->fitted(), $samples, $class, $this->fitted()->model->explain(...));
    }

    /** How many steps the fit took. */
    public function nIter(): int
    {
        return $this->fitted()->model->iterations;
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): LogisticModel
    {
        return LogisticModel::fromSaved($saved);
    }

    private function solve(Dataset $data, LabelEncoder $encoder): LogisticModel
    {
        $labels = $encoder->expectSeveral()->encode($data);
        // scikit-learn has one weight vector w for two classes. Here they get w / 2 and -w / 2, whose squares add up to
        // half as much, so the penalty is doubled.
        $penalty = (count($encoder) === 2 ? 2 : 1) / $this->C;
        $solver = new LogisticSolver($penalty, $this->fitIntercept, $this->maxIter, $this->tol);
        return $solver->fit($data, $labels, $this->weights->of($labels, $encoder));
    }
}
