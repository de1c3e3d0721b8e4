<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Generator;
use Override;
use Talario\Engine;
use Talario\Internal\Data\Splitter;

/**
 * Batches of samples that can be read by position.
 *
 * @internal
 * @psalm-import-type Spans from Batcher
 * @psalm-import-type Shards from Batcher
 */
final class MapBatcher implements Batcher
{
    /** @param ?Closure(list<mixed>): mixed $collate */
    public function __construct(
        public readonly Samples $samples,
        public readonly Order $order,
        public readonly ?Closure $collate,
        public readonly ?int $workers,
    ) {}

    public function over(Samples $samples): self
    {
        return new self($samples, $this->order, $this->collate, $this->workers);
    }

    #[Override]
    public function length(): ?int
    {
        return $this->order->length();
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans): Generator
    {
        [$indices, $sizes] = $this->order->draw(count($this->samples));
        $seed = $this->collate !== null || $this->samples->isRandom() ? Splitter::randomSeed() : 0;
        $epoch = new Epoch($indices, new EpochSeed($seed), $this->collate, $this->workers ?? Engine::threads());
        // The samples get a walk of their own, in which they may read ahead.
        $batches = $this->samples->batches($epoch, self::flatten(self::walk($sizes, $skip, $spans)));
        return self::group(self::walk($sizes, $skip, $spans), $batches);
    }

    #[Override]
    public function forEvaluation(): self
    {
        return new self($this->samples, $this->order->forEvaluation(), $this->collate, $this->workers);
    }

    #[Override]
    public function fingerprint(): array
    {
        return $this->samples->fingerprint() + ['sampler' => $this->order->fingerprint()];
    }

    #[Override]
    public function settings(): array
    {
        return $this->order->settings();
    }

    /**
     * @param ?Spans $spans
     * @return Generator<int, array{int, array<int, array{int, int}>}> a batch's rows, and its shards' spans in the epoch
     */
    private static function walk(BatchSizes $sizes, int $skip, ?Closure $spans): Generator
    {
        $first = 0;
        foreach ($sizes as $step => $rows) {
            if ($step >= $skip) {
                $shift = static fn(array $span): array => [$first + (int) $span[0], (int) $span[1]];
                yield $step => [$rows, array_map($shift, $spans === null ? [[0, $rows]] : $spans($rows))];
            }
            $first += $rows;
        }
    }

    /**
     * @param Generator<int, array{int, array<int, array{int, int}>}> $walk
     * @return Generator<array{int, int}>
     */
    private static function flatten(Generator $walk): Generator
    {
        foreach ($walk as [, $spans]) {
            yield from $spans;
        }
    }

    /**
     * @param Generator<int, array{int, array<int, array{int, int}>}> $walk
     * @param Generator<mixed> $batches one for each span of the walk
     * @return Generator<int, Shards>
     */
    private static function group(Generator $walk, Generator $batches): Generator
    {
        $hasStarted = false;
        foreach ($walk as $step => [$rows, $spans]) {
            $shards = [];
            foreach ($spans as $shard => [, $length]) {
                // Advancing reads a batch, so it waits until that one is wanted.
                if ($hasStarted) {
                    $batches->next();
                }
                [$shards[$shard], $hasStarted] = [[$batches->current(), $length], true];
            }
            yield $step => [$rows, $shards];
        }
    }
}
