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
    /** A term that is warmed up may count for nothing in the first. */
    private const CHECKED_BATCHES = 2;

    private readonly int $batchSize;

    private readonly LossCheck $check;

    private int $batches = 0;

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
        $this->check = new LossCheck($evaluator->criterion);
        $this->sums = ShardSums::create($count, $this->batchSize, [], []);
    }

    /** Null if the batches have no one size. */
    public static function batchSize(BatchSource $source): ?int
    {
        $size = $source->settings()['batchSize'] ?? null;
        return is_int($size) && $size > 0 ? $size : null;
    }

    /**
     * Finds the buffers, whose changes are averaged, and with an optimizer the parameters.
     *
     * @param Team $team those that must start again together, since the sums plan a step from the last one
     */
    public function survey(?Optimizer $optimizer, Team $team = new Team()): void
    {
        $parameters = $optimizer === null
            ? []
            : self::distinct($this->evaluator->tensors(TensorRole::Parameter) + $optimizer->parameters());
        $buffers = array_values(self::distinct($this->evaluator->buffers()));
        if ($team->any([$parameters, $buffers] !== $this->tensors)) {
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
    public function run(ShardedBatch $batch, ForwardState $state, Closure $afterShard): array
    {
        $criterion = $this->evaluator->criterion;
        $isChecked = $criterion->module === null && $this->batches++ < self::CHECKED_BATCHES;
        ShardSums::begin($this->sums, $batch->rows);
        try {
            // There is a second pass if the first has found that the loss needs the batch's divisors.
            for ($totals = []; $totals === []; $isChecked = false) {
                foreach ($batch->shards as $number => $shard) {
                    ShardSums::enter($this->sums);
                    /** @var mixed $outputs */
                    $outputs = $this->add($shard, $batch->rows);
                    $afterShard($number, $shard, $outputs);
                    // What is still held at the end of the shard must be stored, and cannot be fused away.
                    /** @var mixed $outputs */
                    $outputs = $isChecked ? $outputs : null;
                    ShardSums::leave($this->sums);
                    if ($isChecked) {
                        $this->check->run($outputs, $shard->target, $shard->size, $state);
                        ShardSums::restoreBuffers($this->sums);
                    }
                    unset($outputs);
                }
                if ($this->check->isPerRow) {
                    ShardSums::markPerRow($this->sums);
                }
                $totals = ShardSums::finish($this->sums);
            }
        } finally {
            ShardSums::abandon($this->sums);
        }
        $size = ShardSums::size($this->sums);
        /** @var array{Tensor, Tensor} $totals */
        return [$criterion->mean($totals[0], $size), $size, $totals[1]];
    }

    /** Has the next batches check the loss again, which may have gained a term. */
    public function recheck(): void
    {
        $this->batches = 0;
    }

    /** @return mixed the shard's outputs */
    private function add(Batch $shard, int $batchRows): mixed
    {
        $criterion = $this->evaluator->criterion;
        /** @var mixed $outputs */
        $outputs = $shard->outputs($this->evaluator->model);
        $loss = $criterion->loss($outputs, $shard->target);
        // The shards' losses are averaged, so each stands for the sum over a whole batch of its kind.
        $isSum = $criterion->module?->reduction === 'sum';
        ShardSums::add($this->sums, $isSum ? $loss->mul($batchRows / $shard->size) : $loss, $shard->size);
        return $outputs;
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
