<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Internal\Distributions\Probabilities;
use Talario\NN\Functional as F;
use Talario\Tensor;

/** 1 with some probability, and else 0. It is given by `probs`, or by their log-odds in `logits`. */
final class Bernoulli extends Distribution
{
    /** The probabilities or the logits, whichever was given. */
    private readonly Tensor $parameter;

    private readonly bool $hasLogits;

    /**
     * @param Tensor|float|array<mixed>|null $probs
     * @param Tensor|float|array<mixed>|null $logits
     */
    public function __construct(
        Tensor|float|array|null $probs = null,
        Tensor|float|array|null $logits = null,
        ?bool $validateArgs = null,
    ) {
        [$given, $this->hasLogits] = [Probabilities::given('Bernoulli', $probs, $logits), $logits !== null];
        parent::__construct($given->shape(), [], $validateArgs);
        $this->parameter = $this->hasLogits
            ? $this->validate('logits', $given, Domain::Real)
            : $this->validate('probs', $given, Domain::UnitInterval);
    }

    public function probs(): Tensor
    {
        return $this->hasLogits ? $this->parameter->sigmoid() : $this->parameter;
    }

    public function logits(): Tensor
    {
        return $this->hasLogits ? $this->parameter : Probabilities::clamp($this->parameter)->logit();
    }

    #[Override]
    public function sample(array $sampleShape = []): Tensor
    {
        return $this->probs()->detach()->expand($this->extendedShape($sampleShape))->bernoulli();
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        [$logits, $point] = Operands::broadcast(
            'Bernoulli',
            $this->logits(),
            $this->value($value, $this->parameter, Domain::Boolean),
        );
        // An infinite logit rules an outcome out, which must add 0 and not 0 * -INF unless it is the value.
        $term = static fn(Tensor $weight, Tensor $odds): Tensor => $weight->mul(F::logsigmoid($odds->where(
            $weight->ne(0)->logicalOr($odds->ne(-INF)),
            0,
        )));
        return $term($point, $logits)->add($term($point->neg()->add(1), $logits->neg()));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return Probabilities::weigh($this->outcomes(), $this->logOutcomes())->sum(-1)->neg();
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->probs();
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->outcomes()->prod(-1);
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $outcomes = $this->outcomes();
        $terms = Probabilities::weigh($outcomes, $this->logOutcomes()->sub($other->logOutcomes()));
        return ($other->hasLogits ? $terms : Probabilities::ruleOut($terms, $outcomes, $other->outcomes()))->sum(-1);
    }

    /** The probabilities of 1 and of 0, along a new last dimension. */
    private function outcomes(): Tensor
    {
        $zero = $this->hasLogits ? $this->parameter->neg()->sigmoid() : $this->parameter->neg()->add(1);
        return Tensor::stack([$this->probs(), $zero], -1);
    }

    private function logOutcomes(): Tensor
    {
        $logits = $this->logits();
        return F::logsigmoid(Tensor::stack([$logits, $logits->neg()], -1));
    }
}
