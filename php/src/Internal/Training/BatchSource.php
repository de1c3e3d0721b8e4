<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Countable;

/**
 * The data that the training loop runs over. `count()` is the number of batches in a training epoch, or 0 if that is
 * not known.
 *
 * `$spans` gives, for a batch's number of rows, the start and the length of each shard that is wanted. Only those rows
 * are read. It may be called ahead of time, and more than once. Without it, a batch is one shard.
 *
 * @internal
 * @psalm-import-type Spans from ShardedBatch
 */
interface BatchSource extends Countable
{
    /**
     * The batches of a training epoch. This call draws their order from the engine's generator, so that a resumed run
     * can draw the same order again.
     *
     * @param int $skip how many batches to leave out at the start
     * @param ?Spans $spans
     * @return iterable<ShardedBatch>
     */
    public function epoch(int $skip, ?Closure $spans = null): iterable;

    /**
     * Every sample once and in a fixed order, for evaluation.
     *
     * @param ?Spans $spans
     * @return iterable<ShardedBatch>
     */
    public function inOrder(?Closure $spans = null): iterable;

    /** One batch of the data, or at most this many rows of it, which is the same on every call. */
    public function sample(?int $rows = null): Batch;

    /**
     * Values that differ if any of the data does.
     *
     * @return array<string, string>
     */
    public function fingerprint(): array;

    /**
     * The settings that decide the batches, such as their size.
     *
     * @return array<string, bool|int>
     */
    public function settings(): array;
}
