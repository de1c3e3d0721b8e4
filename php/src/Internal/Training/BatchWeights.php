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
 * @mago-expect lint:cyclomatic-complexity Each kind of loss has its own rule.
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
        if ($target->dtype() !== DType::Int64 || $this->criterion->isMeanOverRows) {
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
        return Tensor::from($weight ?? (float) count($target), device: 'cpu');
    }

    /**
     * A closure does not show its weights, so they are measured on made-up outputs. The first batch gets outputs with a
     * low loss, and this one outputs with a high loss. The loss of both together lies between those two, nearer to
     * that of the heavier batch.
     *
     * @return ?float on a scale where the first batch weighs its size; null if this one does too, or if the loss is
     *     no weighted mean
     */
    private function measure(Tensor $outputs, Tensor $target): ?float
    {
        // These values are valid as logits, log-probabilities and probabilities alike.
        $uniform = Tensor::fullLike($outputs, 0.1);
        if ($this->reference === null) {
            return $this->start($outputs, $uniform, $target);
        }
        [$firstLabels, $favourable, $low] = $this->reference;
        [$high, $labels] = [$this->uniformLoss, Tensor::cat([$target, $firstLabels])];
        $margin = self::ROUNDING * abs($high);
        $both = fn(Tensor $first): float => $this->loss(Tensor::cat([$uniform, $first]), $labels);
        $mixed = $both($favourable);
        $weight = count($firstLabels) * fdiv($mixed - $low, $high - $mixed);
        if (!is_finite($weight) || abs($weight - count($target)) < (self::ROUNDING * count($target))) {
            return null;
        }
        // A sum, or a loss that compares the rows of a batch, changes with their number. A weighted mean does not.
        $isMean = abs($high - $low) > $margin && abs($both(Tensor::fullLike($favourable, 0.1)) - $high) <= $margin;
        return $isMean && $weight > (-self::ROUNDING * count($firstLabels)) ? max(0.0, $weight) : null;
    }

    /** Makes this batch the one that the others are compared with, unless all of its labels are ignored. */
    private function start(Tensor $outputs, Tensor $uniform, Tensor $target): ?float
    {
        $this->uniformLoss = $this->loss($uniform, $target);
        if (is_nan($this->uniformLoss) && is_nan($this->loss($outputs, $target))) {
            return 0.0;
        }
        $dim = array_slice($outputs->shape(), 0, -1) === $target->shape() ? -1 : 1;
        $favourable = $uniform->scatter($dim, $target->clamp(0, $outputs->size($dim) - 1)->unsqueeze($dim), 0.9);
        $this->reference = [$target, $favourable, $this->loss($favourable, $target)];
        return null;
    }

    private function loss(Tensor $outputs, Tensor $target): float
    {
        return (float) $this->criterion->loss($outputs, $target)->item();
    }
}
