<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Generator;

/**
 * The work of a `DataLoader`, for one of its two kinds of source: samples by position, or a stream.
 *
 * @internal
 * @psalm-type Spans = Closure(int): array<int, array{int, int}>
 * @psalm-type Shards = array{int, array<int, array{mixed, int}>}
 */
interface Batcher
{
    /** The number of batches in an epoch, if it is known. */
    public function length(): ?int;

    /**
     * Whatever the epoch takes from the engine's generator, it takes in this call.
     *
     * @param int $skip how many batches to leave out at the start
     * @param ?Spans $spans the start and length of each shard that is wanted of a batch of so many rows
     * @return Generator<int, Shards> a batch's rows, and each shard's contents and rows
     */
    public function epoch(int $skip, ?Closure $spans): Generator;

    /** The same without shuffling, and with a short last batch. */
    public function forEvaluation(): self;

    /** @return array<string, string> values that differ if the data or its order does, as far as that can be known */
    public function fingerprint(): array;

    /** @return array<string, bool|int> */
    public function settings(): array;
}
