<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Tensor;

/**
 * The mean loss over samples. Losses wait on the device and are read many at a time. They are then summed one by one,
 * so the mean does not depend on when they were read.
 *
 * @internal
 */
final class LossMeter
{
    private const CAPACITY = 64;

    private ?Tensor $waiting = null;

    /** @var list<int> The size of each batch whose loss is waiting. */
    private array $sizes = [];

    /** @var ?array{int, float} The first batch, from 1, whose loss was not finite, and that loss. */
    public ?array $failure = null;

    public function __construct(
        public float $sum = 0.0,
        public int $samples = 0,
        public int $batches = 0,
    ) {}

    public function add(Tensor $loss, int $size): void
    {
        $this->waiting ??= Tensor::zeros([self::CAPACITY], device: $loss->device());
        $this->waiting->select(0, count($this->sizes))->copy_($loss->detach()->reshape([]));
        $this->sizes[] = $size;
        $this->batches++;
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
        $losses = $this->sizes === [] ? [] : $this->waiting?->toArray();
        $first = $this->batches - count($this->sizes) + 1;
        foreach ($this->sizes as $index => $size) {
            $loss = $losses[$index] ?? NAN;
            $this->failure ??= is_finite($loss) ? null : [$first + $index, $loss];
            $this->sum += $loss * $size;
            $this->samples += $size;
        }
        $this->sizes = [];
        return fdiv($this->sum, $this->samples);
    }
}
