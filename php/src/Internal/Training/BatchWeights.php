<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\DType;
use Talario\Exception\MemoryException;
use Talario\NN\CrossEntropyLoss;
use Talario\NN\NLLLoss;
use Talario\TalarioException;
use Talario\Tensor;

/**
 * How much each batch counts in the mean loss of one evaluation. That is its size, unless the loss has class weights or
 * ignores some labels, and so divides by another number.
 *
 * @internal
 */
final class BatchWeights
{
    /** Measured losses and weights that differ by less than this share are equal but for rounding. */
    private const ROUNDING = 1e-3;

    /** @var ?array{Tensor, Tensor, float} The first batch's labels, outputs that favour them, and the loss of those. */
    private ?array $reference = null;

    /** The loss of equal outputs for all classes. Under a weighted mean, it is the same for any labels. */
    private float $uniformLoss = NAN;

    public function __construct(
        private readonly Criterion $criterion,
    ) {}

    /** Null if every batch counts by its size. */
    public function of(mixed $outputs, Tensor $target): ?Tensor
    {
        $loss = $this->criterion->module;
        if ($target->dtype() !== DType::Int64) {
            return null;
        }
        if (($loss instanceof CrossEntropyLoss || $loss instanceof NLLLoss) && $loss->reduction === 'mean') {
            $counts = $target->ne($loss->ignoreIndex)->flatten();
            return ($loss->weight?->indexSelect(0, $target->flatten()->mul($counts))->mul($counts) ?? $counts)->sum();
        }
        if ($loss !== null || !$outputs instanceof Tensor || $outputs->dim() !== ($target->dim() + 1)) {
            return null;
        }
        try {
            $weight = $this->criterion->withoutSideEffects(fn(): ?float => $this->measure($outputs, $target));
        } catch (TalarioException $error) {
            // A loss that fits only the model's latest batch cannot be measured.
            $weight = $error instanceof MemoryException ? throw $error : null;
        }
        $isSize = $weight === null || abs($weight - count($target)) < (self::ROUNDING * count($target));
        return Tensor::from($isSize ? (float) count($target) : $weight, device: 'cpu');
    }

    /**
     * A closure does not show its weights, so they are measured. The loss of this batch and the first one together lies
     * between their own two losses, and is nearer to that of the heavier one. Made-up outputs keep those two apart.
     *
     * @return ?float on a scale where the first batch weighs its size; null if the loss is no weighted mean
     */
    private function measure(Tensor $outputs, Tensor $target): ?float
    {
        // These pass for logits, log-probabilities and probabilities alike.
        $uniform = Tensor::fullLike($outputs, 0.1);
        if ($this->reference === null) {
            $dim = array_slice($outputs->shape(), 0, -1) === $target->shape() ? -1 : 1;
            $right = $uniform->scatter($dim, $target->clamp(0, $outputs->size($dim) - 1)->unsqueeze($dim), 0.9);
            $this->uniformLoss = $this->loss($uniform, $target);
            $this->reference = [$target, $right, $this->loss($right, $target)];
            return null;
        }
        [$labels, $right, $low] = $this->reference;
        [$high, $margin] = [$this->uniformLoss, self::ROUNDING * abs($this->uniformLoss)];
        // The loss is NAN if all of the batch's labels are ignored.
        if (!(abs($high - $low) > $margin) || abs($this->loss($uniform, $target) - $high) > $margin) {
            return null;
        }
        $both = $this->loss(Tensor::cat([$uniform, $right]), Tensor::cat([$target, $labels]));
        $ratio = fdiv($both - $low, $high - $both);
        return is_finite($ratio) && $ratio > -self::ROUNDING ? count($labels) * max(0.0, $ratio) : null;
    }

    private function loss(Tensor $outputs, Tensor $target): float
    {
        return (float) $this->criterion->loss($outputs, $target)->item();
    }
}
