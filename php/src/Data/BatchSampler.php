<?php

declare(strict_types=1);

namespace Talario\Data;

use Countable;
use Generator;
use IteratorAggregate;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\BatchSizes;
use Talario\Internal\Loading\Indices;
use Talario\Internal\Support\Check;

/**
 * Another sampler's positions, a batch at a time.
 *
 * @implements IteratorAggregate<int, list<int>>
 */
final class BatchSampler implements Countable, IteratorAggregate
{
    /** @var iterable<int> */
    public readonly iterable $sampler;

    /** @param iterable<int> $sampler */
    public function __construct(
        iterable $sampler,
        public readonly int $batchSize,
        public readonly bool $dropLast,
    ) {
        Check::between('BatchSampler', 1, Check::MAX_SIZE, ['batchSize' => $batchSize]);
        $this->sampler = Indices::repeatable($sampler);
    }

    #[Override]
    public function count(): int
    {
        return is_countable($this->sampler)
            ? count(BatchSizes::even(count($this->sampler), $this->batchSize, $this->dropLast))
            : throw new ArgumentException('BatchSampler: the sampler is not Countable');
    }

    /** @return Generator<int, list<int>> */
    #[Override]
    public function getIterator(): Generator
    {
        $indices = Indices::of($this->sampler, 'BatchSampler: the sampler');
        foreach (BatchSizes::even(count($indices), $this->batchSize, $this->dropLast) as $step => $size) {
            yield $step => Indices::some($indices, $step * $this->batchSize, $size);
        }
    }
}
