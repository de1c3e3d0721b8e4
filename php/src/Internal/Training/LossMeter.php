<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Tensor;

/**
 * A running mean of batch losses. They are buffered on the device, because reading each one would wait for it. They are
 * summed one at a time, so the mean does not depend on when the buffer is read.
 *
 * @internal
 */
final class LossMeter
{
    private const CAPACITY = 64;

    private ?Tensor $buffer = null;

    /** @var list<int> The size of each batch whose loss is in the buffer. */
    private array $sizes = [];

    /** @var list<Tensor> Their weights in the mean, if those are not their sizes. */
    private array $weights = [];

    /** The total weight of the losses in `$sum`. */
    private float $weight;

    /** @var ?array{int, float} The number of the first batch whose loss was not finite, and that loss. */
    public ?array $failure = null;

    public function __construct(
        public float $sum = 0.0,
        public int $samples = 0,
        public int $batches = 0,
    ) {
        $this->weight = (float) $samples;
    }

    /** @param ?Tensor $weight for all batches or for none */
    public function add(Tensor $loss, int $size, ?Tensor $weight = null): void
    {
        $this->buffer ??= Tensor::zeros([self::CAPACITY], device: $loss->device());
        $this->buffer[count($this->sizes)] = $loss->detach();
        $this->sizes[] = $size;
        $this->batches++;
        if ($weight !== null) {
            $this->weights[] = $weight;
        }
    }

    /** Whether it must be read before the next `add`. */
    public function isFull(): bool
    {
        return count($this->sizes) === self::CAPACITY;
    }

    /** Waits for the device, and returns the mean so far. */
    public function read(): float
    {
        /** @var list<float> $losses */
        $losses = $this->sizes === [] ? [] : $this->buffer?->toArray();
        /** @var list<int|float> $weights */
        $weights = $this->weights === [] ? $this->sizes : Tensor::stack($this->weights)->toArray();
        $first = $this->batches - count($this->sizes) + 1;
        foreach ($this->sizes as $index => $size) {
            $weight = (float) $weights[$index];
            // The mean over a batch whose labels are all ignored is NaN.
            $loss = $weight === 0.0 ? 0.0 : $losses[$index] ?? NAN;
            $this->failure ??= is_finite($loss) ? null : [$first + $index, $loss];
            $this->sum += $loss * $weight;
            $this->weight += $weight;
            $this->samples += $size;
        }
        [$this->sizes, $this->weights] = [[], []];
        return fdiv($this->sum, $this->weight);
    }
}
