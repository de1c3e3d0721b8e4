<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Talario\Internal\Layers\BatchNorm;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\ShardedBatch;
use Talario\NN\Module;
use Talario\Optim\Optimizer;
use Talario\Tensor;

/**
 * The forward and backward passes of a training step whose batch is cut into shards.
 *
 * @internal
 */
final class ShardedTraining
{
    private const DEFAULT_SHARDS = 8;

    /** By default, a batch normalisation takes its statistics from at least this many rows. */
    private const ROWS_TO_NORMALIZE = 8;

    public readonly Sharding $sharding;

    private ForwardState $state;

    public function __construct(
        private readonly Evaluator $evaluator,
        private readonly Optimizer $optimizer,
        private readonly RunConfig $config,
        int $count,
    ) {
        $this->sharding = new Sharding($evaluator, $config->train, $count);
        $this->sharding->survey($optimizer);
        $this->state = new ForwardState($evaluator);
    }

    /** How many shards a new run has if it does not say. That must not depend on the number of processes. */
    public static function defaultCount(Module $model, RunConfig $config): int
    {
        if ($config->team->world === null) {
            return 1;
        }
        $normalizes = array_filter($model->modules(), static fn(Module $each): bool => $each instanceof BatchNorm);
        $rows = Sharding::batchSize($config->train) ?? PHP_INT_MAX;
        return max(1, min(self::DEFAULT_SHARDS, intdiv($rows, $normalizes === [] ? 1 : self::ROWS_TO_NORMALIZE)));
    }

    /** Finds the model's tensors again, which a callback may have replaced. */
    public function survey(): void
    {
        $this->sharding->survey($this->optimizer, $this->config->team);
        $this->state = new ForwardState($this->evaluator);
    }

    /**
     * Leaves the batch's gradients in the parameters.
     *
     * @return array{Tensor, int} its loss per sample, and its size
     */
    public function backward(ShardedBatch $batch): array
    {
        $this->state->remember();
        [$loss, $size] = $this->sharding->run($batch, $this->state, fn(): mixed => $this->state->afterShard());
        if ($this->state->afterStep($this->config->team)) {
            $this->survey();
        }
        return [$loss, $size];
    }
}
