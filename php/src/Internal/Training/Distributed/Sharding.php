<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use Talario\Internal\Handle;
use Talario\Internal\Modules\TensorRole;
use Talario\Internal\ShardSums;
use Talario\Internal\Training\Batch;
use Talario\Internal\Training\BatchSource;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\ShardedBatch;
use Talario\Optim\Optimizer;
use Talario\Tensor;

/**
 * Runs a model and its loss on this process's shards of a batch, and sums up with the other processes.
 *
 * @internal
 */
final class Sharding
{
    private readonly int $batchSize;

    private Handle $sums;

    /** @var array{array<array-key, Tensor>, list<Tensor>} The parameters and the buffers that the sums are for. */
    private array $tensors = [[], []];

    /** @var array<int, array<int, array{int, int}>> By a batch's rows. */
    private array $spans = [];

    public function __construct(
        private readonly Evaluator $evaluator,
        BatchSource $source,
        private readonly int $count,
    ) {
        $this->batchSize = self::batchSize($source) ?? $count;
        $this->sums = ShardSums::create($count, $this->batchSize, [], []);
    }

    /** Null if the batches have no one size. */
    public static function batchSize(BatchSource $source): ?int
    {
        $size = $source->settings()['batchSize'] ?? null;
        return is_int($size) && $size > 0 ? $size : null;
    }

    /** Finds the buffers, whose changes are averaged, and with an optimizer the parameters. */
    public function survey(?Optimizer $optimizer): void
    {
        $parameters = $optimizer === null
            ? []
            : self::distinct($this->evaluator->tensors(TensorRole::Parameter) + $optimizer->parameters());
        $buffers = array_values(self::distinct($this->evaluator->buffers()));
        if ([$parameters, $buffers] !== $this->tensors) {
            $this->sums = ShardSums::create($this->count, $this->batchSize, $parameters, $buffers);
            $this->tensors = [$parameters, $buffers];
        }
    }

    /** @return array<int, array{int, int}> as a `BatchSource` wants them */
    public function spans(int $rows): array
    {
        return $this->spans[$rows] ??= ShardSums::spans($this->sums, $rows);
    }

    /**
     * With the tape on, it leaves the batch's gradients in the parameters.
     *
     * @param Closure(int, Batch, mixed): void $afterShard takes a shard's number, the shard and its outputs
     * @return array{Tensor, int, Tensor} the batch's loss per sample, its size, and its weight in a mean over batches
     */
    public function run(ShardedBatch $batch, Closure $afterShard): array
    {
        $criterion = $this->evaluator->criterion;
        $isSum = $criterion->module?->reduction === 'sum';
        ShardSums::begin($this->sums, $batch->rows);
        try {
            foreach ($batch->shards as $number => $shard) {
                ShardSums::enter($this->sums);
                /** @var mixed $outputs */
                $outputs = $shard->outputs($this->evaluator->model);
                $loss = $criterion->loss($outputs, $shard->target);
                // The shards' losses are averaged, so each stands for the sum over a whole batch of its kind.
                ShardSums::add($this->sums, $isSum ? $loss->mul($batch->rows / $shard->size) : $loss, $shard->size);
                $afterShard($number, $shard, $outputs);
                // What is still held at the end of the shard must be stored, and cannot be fused away.
                unset($outputs, $loss);
                ShardSums::leave($this->sums);
            }
            [$loss, $weight] = ShardSums::finish($this->sums);
        } finally {
            ShardSums::abandon($this->sums);
        }
        $size = ShardSums::size($this->sums);
        return [$criterion->mean($loss, $size), $size, $weight];
    }

    /**
     * @param array<array-key, Tensor> $tensors
     * @return array<array-key, Tensor> each under its first name
     */
    private static function distinct(array $tensors): array
    {
        return array_intersect_key($tensors, array_unique(array_map(spl_object_id(...), $tensors)));
    }
}
