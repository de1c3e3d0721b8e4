<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Exception\ShapeException;
use Talario\Internal\Distributions\Operands;
use Talario\Internal\Distributions\Probabilities;
use Talario\Tensor;

/** One of the classes along the last dimension, as an int64 from 0. Neither `probs` nor `logits` need be normalised. */
final class Categorical extends Distribution
{
    /** The probabilities or the logits, whichever was given. */
    private readonly Tensor $parameter;

    private readonly bool $hasLogits;

    /**
     * @param Tensor|array<mixed>|null $probs
     * @param Tensor|array<mixed>|null $logits
     */
    public function __construct(
        Tensor|array|null $probs = null,
        Tensor|array|null $logits = null,
        ?bool $validateArgs = null,
    ) {
        [$given, $this->hasLogits] = [Probabilities::given('Categorical', $probs, $logits), $logits !== null];
        if ($given->dim() === 0 || $given->size(-1) === 0) {
            throw new ShapeException('Categorical: the last dimension must have at least one class');
        }
        parent::__construct(array_slice($given->shape(), 0, -1), [], $validateArgs);
        $this->parameter = $this->hasLogits ? $given->logSoftmax(-1) : $given->div($given->sum(-1, keepdim: true));
        $holds = fn(Tensor $values): Tensor => $this->parameter
            ->isnan()
            ->logicalNot()
            ->logicalAnd($this->hasLogits ? true : $values->ge(0));
        $words = $this->hasLogits ? 'below INF, and not all -INF' : 'finite, 0 or more, and not all 0';
        $this->validate($this->hasLogits ? 'logits' : 'probs', $given, [$words, $holds]);
    }

    public function probs(): Tensor
    {
        return $this->hasLogits ? $this->parameter->exp() : $this->parameter;
    }

    public function logits(): Tensor
    {
        return $this->hasLogits ? $this->parameter : Probabilities::clamp($this->parameter)->log();
    }

    #[Override]
    public function sample(array $sampleShape = []): Tensor
    {
        $shape = $this->extendedShape($sampleShape);
        if (in_array(0, $shape, strict: true)) {
            return Tensor::zeros($shape, device: $this->parameter->device())->long();
        }
        $rows = $this->probs()->detach()->reshape([-1, $this->classes()]);
        return $rows->multinomial((int) array_product($sampleShape), replacement: true)->t()->reshape($shape);
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        // Not as float32, which lacks the integers past 2^24.
        $class = $value instanceof Tensor ? $value : Tensor::from($value, device: $this->parameter->device());
        $last = $this->classes() - 1;
        $isClass = static fn(Tensor $number): Tensor => $number->eq($number->long()->clamp(0, $last));
        $this->validate('the value', $class, ["a whole number from 0 to {$last}", $isClass]);
        $shape = Operands::shape('Categorical', $class->shape(), $this->batchShape());
        $index = $class->long()->expand($shape)->unsqueeze(-1);
        return $this->logits()->expand([...$shape, $this->classes()])->gather(-1, $index)->squeeze(-1);
    }

    #[Override]
    public function entropy(): Tensor
    {
        return Probabilities::weigh($this->probs(), $this->logits())->sum(-1)->neg();
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        if ($other->classes() !== $this->classes()) {
            throw new ShapeException(
                "Categorical: one has {$this->classes()} classes, and the other {$other->classes()}",
            );
        }
        $probs = $this->probs();
        $terms = Probabilities::weigh($probs, $this->logits()->sub($other->logits()));
        return ($other->hasLogits ? $terms : Probabilities::ruleOut($terms, $probs, $other->probs()))->sum(-1);
    }

    private function classes(): int
    {
        return $this->parameter->size(-1);
    }
}
