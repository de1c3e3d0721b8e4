<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;

/**
 * The parts of one batch that this process works on.
 *
 * @internal
 * @psalm-type Spans = Closure(int): array<int, array{int, int}>
 */
final class ShardedBatch
{
    /**
     * @param int $rows of the whole batch
     * @param array<int, Batch> $shards by their numbers
     */
    public function __construct(
        public readonly int $rows,
        public readonly array $shards,
    ) {}

    /**
     * @param ?Spans $spans as `BatchSource` takes it
     * @param Closure(int, int): Batch $part takes a start and a length within the batch
     */
    public static function of(int $rows, ?Closure $spans, Closure $part): self
    {
        $shards = [];
        foreach ($spans === null ? [[0, $rows]] : $spans($rows) as $shard => [$start, $length]) {
            $shards[$shard] = $part($start, $length);
        }
        return new self($rows, $shards);
    }

    /** A batch that was not cut. */
    public function whole(): Batch
    {
        return $this->shards[0];
    }
}
