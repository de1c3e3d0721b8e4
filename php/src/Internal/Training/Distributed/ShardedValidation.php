<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Talario\Engine;
use Talario\Internal\Training\Batch;
use Talario\Internal\Training\BatchSource;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\LossMeter;
use Talario\Tensor;

/**
 * The measures between epochs, with each batch cut into shards as in training.
 *
 * @internal
 */
final class ShardedValidation
{
    private readonly Sharding $sharding;

    public function __construct(
        private readonly Evaluator $evaluator,
        private readonly BatchSource $data,
        private readonly Team $team,
        int $count,
    ) {
        $this->sharding = new Sharding($evaluator, $data, $count);
    }

    /** @return array<string, float> the mean loss, and the metrics */
    public function measure(): array
    {
        $this->evaluator->model->eval();
        $this->sharding->survey(optimizer: null);
        return Engine::noGrad($this->pass(...));
    }

    /** @return array<string, float> */
    private function pass(): array
    {
        [$meter, $state, $kept] = [new LossMeter(), new ForwardState($this->evaluator), []];
        $keep = function (int $number, Batch $shard, mixed $outputs) use ($meter, $state, &$kept): void {
            if ($shard->target !== null && $this->evaluator->metrics->modes !== []) {
                $kept[$meter->batches][$number] = [Evaluator::tensor($outputs), $shard->target];
            }
            $state->restore();
        };
        $state->remember();
        foreach ($this->data->inOrder($this->sharding->spans(...)) as $batch) {
            $meter->add(...$this->sharding->run($batch, $state, $keep));
            if ($meter->isFull()) {
                $meter->read();
            }
        }
        $measures = ['loss' => $meter->read()] + $this->metrics($kept);
        // A metric may have called the loss or the model, on the first process alone.
        $state->restore();
        return $measures;
    }

    /**
     * A metric sees all the outputs at once, in the data's order. The first process, which has a shard of every batch,
     * computes it.
     *
     * @param array<int, array<int, array{Tensor, Tensor}>> $own outputs and labels, by batch and shard
     * @return array<string, float>
     */
    private function metrics(array $own): array
    {
        $all = $own;
        for ($rank = 1; $rank < $this->team->size; $rank++) {
            foreach ($this->team->from($rank, $own) as $index => $shards) {
                $all[$index] = ($all[$index] ?? []) + $shards;
            }
        }
        $measures = $this->team->onFirst(function () use ($all, $own): array {
            $ran = array_merge(...$own);
            if ($ran === []) {
                return [];
            }
            $latest = $ran[count($ran) - 1];
            $batches = [];
            foreach (array_merge(...$all) as [$outputs, $labels]) {
                $batches[] = [$outputs->to($latest[0]->device()), $labels->to($latest[1]->device())];
            }
            /** @var non-empty-list<array{Tensor, Tensor}> $batches */
            return $this->evaluator->measure($batches, $latest);
        });
        // A metric may have drawn random numbers.
        $this->team->shareGenerator();
        return $measures;
    }
}
