<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Generator;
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
        return $this->cut($this->encoded->reader($this->shuffle), $skip, count($this), $spans);
    }

    #[Override]
    public function inOrder(?Closure $spans = null): iterable
    {
        $all = intdiv(count($this->data) - 1, $this->batchSize) + 1;
        return $this->cut($this->encoded->reader(shuffle: false), 0, $all, $spans);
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
     * @param Closure(int, int): array{Tensor, ?Tensor} $read
     * @param ?Spans $spans
     * @return Generator<ShardedBatch>
     */
    private function cut(Closure $read, int $skip, int $batches, ?Closure $spans): Generator
    {
        $count = count($this->data);
        for ($index = $skip; $index < $batches; $index++) {
            $first = $index * $this->batchSize;
            $shard = static function (int $start, int $length) use ($read, $first): Batch {
                [$samples, $labels] = $read($first + $start, $length);
                return new Batch([$samples], $labels, $length);
            };
            yield ShardedBatch::of(min($this->batchSize, $count - $first), $spans, $shard);
        }
    }
}
