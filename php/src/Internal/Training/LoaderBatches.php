<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Generator;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\Batcher;
use Talario\Internal\Loading\EpochSeed;

/**
 * The batches of a `DataLoader`.
 *
 * @internal
 * @psalm-import-type Shards from Batcher
 */
final class LoaderBatches implements BatchSource
{
    /** Counted once, since counting a lazy collection reads it. */
    private ?int $length = null;

    /** @var array<int, Batch> By the most rows. */
    private array $samples = [];

    /** @param ?string $withoutLabels the error for a batch that has none, if they are needed */
    public function __construct(
        private readonly Batcher $batcher,
        private readonly ForwardSignature $forward,
        private readonly string $subject,
        private readonly ?string $withoutLabels,
    ) {}

    #[Override]
    public function count(): int
    {
        $this->length ??= $this->batcher->length() ?? -1;
        return $this->length === 0 ? throw $this->empty() : max(0, $this->length);
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans = null): iterable
    {
        return $this->split($this->batcher->epoch($skip, $spans), count($this));
    }

    /** @return Generator<int, ShardedBatch> */
    #[Override]
    public function inOrder(?Closure $spans = null): Generator
    {
        return $this->split(EpochSeed::fixed(fn(): Generator => $this->batcher->forEvaluation()->epoch(0, $spans)), 0);
    }

    #[Override]
    public function sample(?int $rows = null): Batch
    {
        $first = static fn(int $all): array => [[0, min($all, $rows ?? $all)]];
        return $this->samples[$rows ?? PHP_INT_MAX] ??= ($this->inOrder(
            $first,
        )->current() ?? throw $this->empty())->whole();
    }

    #[Override]
    public function fingerprint(): array
    {
        return $this->batcher->fingerprint();
    }

    #[Override]
    public function settings(): array
    {
        return $this->batcher->settings() + ['batches' => count($this)];
    }

    /**
     * @param Generator<int, Shards> $batches
     * @param int $expected how many there must be, or 0
     * @return Generator<int, ShardedBatch>
     */
    private function split(Generator $batches, int $expected): Generator
    {
        $done = 0;
        foreach ($batches as $step => [$rows, $shards]) {
            $done = $step + 1;
            if ($expected > 0 && $done > $expected) {
                break;
            }
            yield new ShardedBatch($rows, array_map(fn(array $shard): Batch => $this->batch(...$shard), $shards));
        }
        if ($expected > 0 && $done !== $expected) {
            $given = $done > $expected ? 'more' : 'fewer';
            throw new ArgumentException("{$this->subject} has {$expected} batches by its count(), but gave {$given}");
        }
        if ($done === 0) {
            throw $this->empty();
        }
    }

    private function batch(mixed $contents, int $rows): Batch
    {
        $batch = $this->forward->split($contents, $rows);
        return $batch->target === null && $this->withoutLabels !== null
            ? throw new ArgumentException($this->withoutLabels)
            : $batch;
    }

    private function empty(): ArgumentException
    {
        return new ArgumentException("{$this->subject} has no samples, or dropLast leaves no batch of them");
    }
}
