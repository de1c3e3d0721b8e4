<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Exception\NonFiniteException;
use Talario\Tensor;

/**
 * Minimises the logistic loss with L-BFGS. It uses only slopes, since float32 cannot tell losses apart near the optimum.
 *
 * @internal
 */
final class Lbfgs
{
    /** How many of the latest steps correct the preconditioner. */
    private const MEMORY = 10;

    /** Computing the Hessian costs as much as many steps. So it starts only after 100, and is renewed every 50. */
    private const HESSIAN_FROM = 100;
    private const HESSIAN_EVERY = 50;

    /** @var list<array{Tensor, Tensor, float}> Each step, the gradient's change over it, and their product. Newest first. */
    private array $history = [];

    private int $iterations = 0;
    private bool $isStalled = false;
    private Tensor $point;
    private Tensor $logits;
    private Tensor $residuals;
    private Tensor $gradient;
    private Tensor $preconditioner;
    private ?Hessian $hessian = null;
    private float $curvature;

    /** The largest element of the preconditioned gradient, relative to the loss's curvature. It is 0 at the optimum. */
    public float $error;

    public function __construct(
        private readonly LogisticLoss $loss,
    ) {
        $this->point = $loss->origin();
        $this->logits = $loss->logits($this->point);
        $this->residuals = $loss->residuals($this->logits);
        $this->measure();
    }

    /** Steps until the error is within the tolerance, or no step lowers the loss beyond rounding. A later call goes on. */
    public function minimize(float $tolerance, int $maxIterations): LogisticModel
    {
        while ($this->iterations < $maxIterations && $this->error > $tolerance && !$this->isStalled) {
            $this->isStalled = !$this->advance();
            $this->iterations += (int) !$this->isStalled;
        }
        return $this->loss->model($this->point, $this->iterations);
    }

    private function measure(): void
    {
        $loss = $this->loss;
        [$gradient, $curvature] = [$loss->gradient($this->point, $this->residuals), $loss->curvature($this->residuals)];
        $preconditioner = $loss->preconditioner($curvature);
        $this->error = self::largest($gradient, $preconditioner) / $curvature;
        [$this->gradient, $this->curvature, $this->preconditioner] = [$gradient, $curvature, $preconditioner];
    }

    private function advance(): bool
    {
        if ($this->iterations >= self::HESSIAN_FROM && ($this->iterations % self::HESSIAN_EVERY) === 0) {
            $this->hessian = $this->loss->hessian($this->logits);
        }
        if ($this->step()) {
            return true;
        }
        // The estimate of the Hessian may be at fault, so it tries once more without one.
        [$this->history, $this->hessian] = [[], null];
        return $this->step();
    }

    private function step(): bool
    {
        $direction = $this->direction();
        // The logits are linear in the point, so one product serves the whole line search.
        $logitRates = $this->loss->logits($direction);
        $length = $this->search($direction, $logitRates);
        if ($length === null) {
            $this->residuals = $this->loss->residuals($this->logits);
            return false;
        }
        [$step, $before] = [$direction->mul($length), $this->gradient];
        $this->point = $this->point->add($step);
        $this->logits = $this->logits->add($logitRates, alpha: $length);
        $this->measure();
        $change = $this->gradient->sub($before);
        $product = (float) self::dot($step, $change)->item();
        if ($product > 0) {
            $this->history = array_slice([[$step, $change, $product], ...$this->history], 0, self::MEMORY);
        }
        return $product > 0;
    }

    /** The two-loop recursion. */
    private function direction(): Tensor
    {
        [$direction, $shares] = [$this->gradient->neg(), []];
        foreach ($this->history as $age => [$step, $change, $product]) {
            $shares[$age] = self::dot($step, $direction)->div($product);
            $direction = $direction->sub($change->mul($shares[$age]));
        }
        if ($this->history === []) {
            return $this->precondition($direction)[0];
        }
        [, $change, $product] = $this->history[0];
        [$direction, $preconditioned] = $this->precondition($direction, $change);
        $direction = $direction->div(self::dot($change->div($product), $preconditioned));
        foreach (array_reverse($this->history, true) as $age => [$step, $change, $product]) {
            $direction = $direction->addcmul($step, $shares[$age]->sub(self::dot($change, $direction)->div($product)));
        }
        return $direction;
    }

    /** @return list<Tensor> each times the estimate of the inverse Hessian that the recursion starts from */
    private function precondition(Tensor ...$gradients): array
    {
        $jacobi = fn(Tensor $gradient): Tensor => $gradient->mul($this->preconditioner)->div($this->curvature);
        return $this->hessian?->solve(...$gradients) ?? array_map($jacobi, array_values($gradients));
    }

    /** The line search: a step's length, or null if none helps. It sets the residuals to those at that point. */
    private function search(Tensor $direction, Tensor $logitRates): ?float
    {
        $penalized = $this->loss->penalties->mul($direction);
        [$penaltySlope, $penaltyCurvature] = [self::dot($penalized, $this->point), self::dot($penalized, $direction)];
        $slopeAt = fn(float $length): float => (float) self::dot($this->residuals, $logitRates)
            ->add($penaltySlope)
            ->add($penaltyCurvature, alpha: $length)
            ->item();
        $start = $slopeAt(0.0);
        // The gradient gives the same slope by other sums. Where the two disagree, the slope is mostly rounding error.
        if ($start >= min(0.0, (float) self::dot($this->gradient, $direction)->item() / 2)) {
            return null;
        }
        return LineSearch::flatten($start, function (float $length) use ($logitRates, $slopeAt): float {
            $this->residuals = $this->loss->residuals($this->logits->add($logitRates, alpha: $length));
            return $slopeAt($length);
        });
    }

    private static function largest(Tensor $gradient, Tensor $preconditioner): float
    {
        $largest = (float) $gradient->mul($preconditioner->sqrt())->abs()->amax()->item();
        return is_finite($largest)
            ? $largest
            : throw new NonFiniteException('LogisticRegression: the gradient is not finite; scale the columns');
    }

    private static function dot(Tensor $left, Tensor $right): Tensor
    {
        return $left->mul($right)->sum();
    }
}
