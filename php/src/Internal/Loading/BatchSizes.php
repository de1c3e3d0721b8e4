<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Countable;
use Generator;
use IteratorAggregate;
use Override;

/**
 * The number of samples in each batch of an epoch. Runs of one size take no memory.
 *
 * @internal
 * @implements IteratorAggregate<int, int>
 */
final class BatchSizes implements Countable, IteratorAggregate
{
    /** @param list<int> $rest the sizes after `$full` batches of `$size` */
    public function __construct(
        private readonly array $rest,
        private readonly int $size = 0,
        private readonly int $full = 0,
    ) {}

    public static function even(int $samples, int $size, bool $dropLast): self
    {
        $short = $dropLast ? 0 : $samples % $size;
        return new self($short === 0 ? [] : [$short], $size, intdiv($samples, $size));
    }

    #[Override]
    public function count(): int
    {
        return $this->full + count($this->rest);
    }

    /** @return Generator<int, int> */
    #[Override]
    public function getIterator(): Generator
    {
        for ($step = 0; $step < count($this); $step++) {
            yield $step => $this->rest[$step - $this->full] ?? $this->size;
        }
    }
}
