<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Generator;
use Override;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Splitter;
use WeakMap;

/**
 * Batches of consecutive samples from an iterable.
 *
 * @internal
 * @psalm-import-type Spans from Batcher
 * @psalm-import-type Shards from Batcher
 * @mago-expect lint:cyclomatic-complexity A stream may be a function, may be countable, and may be read only once.
 */
final class StreamBatcher implements Batcher
{
    /** @var ?WeakMap<object, mixed> The generators that any loader has started. */
    private static ?WeakMap $read = null;

    /** @param ?Closure(list<mixed>): mixed $collate */
    public function __construct(
        private readonly mixed $source,
        private readonly int $batchSize,
        private readonly bool $dropLast,
        private readonly ?Closure $collate,
    ) {
        if (!is_iterable($source) && !$source instanceof Closure) {
            throw new ArgumentException('DataLoader: ' . get_debug_type($source) . ' must be Countable or iterable');
        }
    }

    #[Override]
    public function length(): ?int
    {
        return is_countable($this->source)
            ? count(BatchSizes::even(count($this->source), $this->batchSize, $this->dropLast))
            : null;
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans): Generator
    {
        return $this->batches(new EpochSeed(Splitter::randomSeed()), $skip, $spans);
    }

    #[Override]
    public function forEvaluation(): self
    {
        return new self($this->source, $this->batchSize, false, $this->collate);
    }

    #[Override]
    public function fingerprint(): array
    {
        $count = is_countable($this->source) ? count($this->source) : 'some';
        return ['samples' => "{$count} of " . get_debug_type($this->source)];
    }

    #[Override]
    public function settings(): array
    {
        return ['batchSize' => $this->batchSize, 'dropLast' => $this->dropLast];
    }

    /**
     * @param ?Spans $spans
     * @return Generator<int, Shards>
     */
    private function batches(EpochSeed $seed, int $skip, ?Closure $spans): Generator
    {
        $stream = $this->open();
        for ($step = 0;; $step++) {
            $first = $step * $this->batchSize;
            $samples = $seed->run($first, fn(): array => $this->read($stream, $seed, $first));
            [$rows, $shards] = [count($samples), []];
            if ($rows < ($this->dropLast ? $this->batchSize : 1)) {
                return;
            }
            if ($step < $skip) {
                continue;
            }
            foreach ($spans === null ? [[0, $rows]] : $spans($rows) as $shard => [$start, $length]) {
                $some = array_slice($samples, $start, $length);
                $shards[$shard] = [$seed->collate($this->collate, $first + $start, $some), $length];
            }
            yield $step => [$rows, $shards];
        }
    }

    /**
     * @param Generator<mixed> $stream
     * @return list<mixed> the samples from this place on, up to a batch of them
     */
    private function read(Generator $stream, EpochSeed $seed, int $first): array
    {
        $samples = [];
        for ($place = $first; $place < ($first + $this->batchSize); $place++) {
            Engine::manualSeed($seed->at($place));
            if ($place > 0) {
                $stream->next();
            }
            if (!$stream->valid()) {
                break;
            }
            $samples[] = $stream->current();
        }
        return $samples;
    }

    /** @return Generator<mixed> */
    private function open(): Generator
    {
        /** @var mixed $stream */
        $stream = $this->source instanceof Closure ? ($this->source)() : $this->source;
        if (!is_iterable($stream)) {
            throw new ArgumentException(
                'DataLoader: the function must give an iterable, not ' . get_debug_type($stream),
            );
        }
        if ($stream instanceof Generator) {
            self::expectUnread($stream);
        }
        yield from $stream;
    }

    /** @param Generator<mixed> $stream */
    private static function expectUnread(Generator $stream): void
    {
        self::$read ??= new WeakMap();
        if (self::$read->offsetExists($stream)) {
            throw new ArgumentException(
                'DataLoader: a generator can be read only once; for more passes, give the function that makes it',
            );
        }
        self::$read->offsetSet($stream, true);
    }
}
