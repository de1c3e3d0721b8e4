<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Countable;
use Generator;
use IteratorAggregate;
use Override;
use Talario\Tensor;

/**
 * A sampler that draws a whole epoch at once, from the engine's generator.
 *
 * @internal
 * @implements IteratorAggregate<int, int>
 */
abstract class BuiltInSampler implements Countable, IteratorAggregate
{
    /**
     * An epoch's positions, as int64 on the CPU.
     *
     * @internal
     */
    abstract public function draw(): Tensor;

    /** @return Generator<int, int> */
    #[Override]
    public function getIterator(): Generator
    {
        return Indices::each($this->draw());
    }
}
