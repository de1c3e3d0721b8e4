<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Generator;
use NoRewindIterator;
use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Tensor;

/**
 * The batches of a `Dataset`, for a model that takes one tensor.
 *
 * @internal
 * @psalm-import-type Spans from ShardedBatch
 */
final class DatasetBatches implements BatchSource
{
    private readonly Dataset $encoded;

    public function __construct(
        public readonly Dataset $data,
        private readonly DatasetEncoder $encoder,
        private readonly int $batchSize,
        private readonly bool $shuffle = false,
        private readonly bool $dropLast = false,
    ) {
        $this->encoded = $encoder->encode($data);
        if (count($this) === 0) {
            $count = count($data);
            throw new ArgumentException("fit: dropLast leaves no batch of {$batchSize} from {$count} samples");
        }
    }

    #[Override]
    public function count(): int
    {
        $count = count($this->data);
        return $this->dropLast ? intdiv($count, $this->batchSize) : intdiv($count - 1, $this->batchSize) + 1;
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans = null): iterable
    {
        $batches = $this->encoded->batches($this->batchSize, $this->shuffle, $this->dropLast);
        for ($skipped = 0; $skipped < $skip; $skipped++) {
            $batches->next();
        }
        // foreach would try to rewind a generator that has started.
        return self::cut(new NoRewindIterator($batches), $spans);
    }

    #[Override]
    public function inOrder(?Closure $spans = null): iterable
    {
        return self::cut($this->encoded->batches($this->batchSize), $spans);
    }

    #[Override]
    public function sample(?int $rows = null): Batch
    {
        [$count, $size] = [count($this->data), min($rows ?? $this->batchSize, count($this->data))];
        $spread = Tensor::arange($size, device: 'cpu')->mul($count)->div($size, 'floor');
        /** @var array{Tensor, ?Tensor} $batch */
        $batch = Dataset::of($this->encoded->source()->take($spread))->batches($size)->current();
        return new Batch([$batch[0]], $batch[1], $size);
    }

    #[Override]
    public function fingerprint(): array
    {
        // The same table gives other numbers if it is read with another schema or other classes.
        return (
            Fingerprint::of($this->encoded) + ['classes' => hash('xxh128', serialize($this->encoder->classes?->names))]
        );
    }

    #[Override]
    public function settings(): array
    {
        return ['batchSize' => $this->batchSize, 'shuffle' => $this->shuffle, 'dropLast' => $this->dropLast];
    }

    /**
     * @param iterable<array{Tensor, ?Tensor}> $batches
     * @param ?Spans $spans
     * @return Generator<ShardedBatch>
     */
    private static function cut(iterable $batches, ?Closure $spans): Generator
    {
        foreach ($batches as [$samples, $labels]) {
            $rows = count($samples);
            yield ShardedBatch::of($rows, $spans, static fn(int $start, int $length): Batch => (
                $length === $rows
                    ? new Batch([$samples], $labels, $rows)
                    : new Batch([$samples->narrow(0, $start, $length)], $labels?->narrow(0, $start, $length), $length)
            ));
        }
    }
}
