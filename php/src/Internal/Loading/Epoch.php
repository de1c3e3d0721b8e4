<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Talario\Tensor;

/**
 * One pass over samples that are read by position.
 *
 * @internal
 */
final class Epoch
{
    /**
     * @param Tensor $indices the position of the sample at each place in the epoch
     * @param ?Closure(list<mixed>): mixed $collate
     */
    public function __construct(
        public readonly Tensor $indices,
        public readonly EpochSeed $seed,
        public readonly ?Closure $collate,
        public readonly int $workers,
    ) {}

    /** The same epoch in the whole of which a subset, at these positions, was sampled. */
    public function through(Tensor $positions): self
    {
        return new self($positions->indexSelect(0, $this->indices), $this->seed, $this->collate, $this->workers);
    }
}
