<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Closure;
use Generator;
use Override;
use Talario\Dataset;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Estimators\Base\Spans;
use Talario\Internal\Training\Batch;
use Talario\Internal\Training\BatchSource;
use Talario\Internal\Training\ShardedBatch;
use Talario\Tensor;

/**
 * Batches of some rows of a dense or sparse matrix. Their sizes differ by at most one.
 *
 * @internal
 */
final class MatrixBatches implements BatchSource
{
    /** @param Dataset $data which the samples and the labels were made from */
    public function __construct(
        private readonly Dataset $data,
        private readonly Matrix $samples,
        private readonly Tensor $labels,
        private readonly Tensor $rows,
        private readonly int $batchSize,
    ) {}

    #[Override]
    public function count(): int
    {
        return intdiv(count($this->rows) - 1, $this->batchSize) + 1;
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans = null): iterable
    {
        return $this->batches($this->rows->indexSelect(0, Tensor::randperm(count($this->rows))), $skip, $spans);
    }

    #[Override]
    public function inOrder(?Closure $spans = null): iterable
    {
        return $this->batches($this->rows, 0, $spans);
    }

    #[Override]
    public function sample(?int $rows = null): Batch
    {
        /** @var ShardedBatch $first */
        $first = $this->batches($this->rows, 0, static fn(int $all): array => [[
            0,
            min($all, $rows ?? $all),
        ]])->current();
        return $first->whole();
    }

    #[Override]
    public function fingerprint(): array
    {
        return Fingerprint::of($this->data) + ['rows' => Fingerprint::ofTensor($this->rows)];
    }

    #[Override]
    public function settings(): array
    {
        return ['batchSize' => $this->batchSize];
    }

    /**
     * @param ?Closure(int): array<int, array{int, int}> $spans
     * @return Generator<int, ShardedBatch>
     */
    private function batches(Tensor $order, int $skip, ?Closure $spans): Generator
    {
        $labels = $this->labels->indexSelect(0, $order);
        foreach (Spans::of(count($order), $this->batchSize) as $index => [$first, $rows]) {
            if ($index >= $skip) {
                yield ShardedBatch::of($rows, $spans, fn(int $start, int $length): Batch => Batch::labelled(
                    $this->samples->take($order->narrow(0, $first + $start, $length)),
                    $labels->narrow(0, $first + $start, $length),
                ));
            }
        }
    }
}
