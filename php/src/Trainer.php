<?php

declare(strict_types=1);

namespace Talario;

use Psr\Log\LoggerInterface;
use Talario\Exception\ArgumentException;
use Talario\Internal\Training\Descent;
use Talario\Internal\Training\Keeper;
use Talario\Internal\Training\Metrics;
use Talario\Internal\Training\Pacing;
use Talario\Internal\Training\Plan;
use Talario\Internal\Training\Reporter;
use Talario\Internal\Training\Run;
use Talario\Internal\Training\Stopper;
use Talario\Internal\Training\Task;
use Talario\NN\Module;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\Optimizer;
use Talario\Training\EarlyStopping;
use Talario\Training\History;

/** The usual training loop, with validation, early stopping and checkpoints. */
final class Trainer
{
    private readonly Task $task;
    private readonly Descent $descent;
    private readonly Reporter $reporter;

    /**
     * @param callable $loss from a batch's outputs and labels to its mean loss
     * @param array<array-key, string|callable> $metrics 'accuracy', 'mae', 'mse', 'rmse' or 'r2'; or, under a name, a
     *     function from all the outputs and labels to a number
     * @param string $schedulerInterval 'step', 'epoch', or 'auto': each step for `OneCycleLR`, and else each epoch
     * @param bool $progress whether to draw a bar, and a line for each epoch, if standard error is a terminal
     */
    public function __construct(
        Module $model,
        Optimizer $optimizer,
        callable $loss,
        array $metrics = [],
        ?LRScheduler $scheduler = null,
        string $schedulerInterval = 'auto',
        ?float $clipGradNorm = null,
        ?float $clipGradValue = null,
        // @mago-expect analysis:non-existent-class-like psr/log is optional.
        ?LoggerInterface $logger = null,
        bool $progress = true,
    ) {
        $ids = static fn(array $tensors): array => array_map(spl_object_id(...), $tensors);
        if (array_intersect($ids($model->parameters()), $ids($optimizer->parameters())) === []) {
            throw new ArgumentException("Trainer: the optimizer has none of the model's parameters");
        }
        $this->task = new Task($model, $loss(...), new Metrics($metrics));
        $this->descent = new Descent(
            $optimizer,
            new Pacing($scheduler, $schedulerInterval),
            $clipGradNorm,
            $clipGradValue,
        );
        $this->reporter = new Reporter($logger, $progress);
    }

    /**
     * Trains the model, and leaves it in evaluation mode.
     *
     * @param int $epochs in all, counting those in the checkpoint
     * @param ?string $checkpoint a file that the run is saved to, and resumed from if it is there
     * @param ?int $checkpointEvery how many steps lie between saves, if not an epoch
     * @param ?callable(History): mixed $onEpoch called after each epoch; the run stops if it returns false
     * @throws Exception\NonFiniteException if a loss or a weight becomes NaN or infinite
     */
    public function fit(
        Dataset $train,
        int $epochs = 1,
        int $batchSize = 32,
        ?Dataset $validation = null,
        bool $shuffle = true,
        bool $dropLast = false,
        ?EarlyStopping $earlyStopping = null,
        ?string $checkpoint = null,
        ?int $checkpointEvery = null,
        ?callable $onEpoch = null,
    ): History {
        if ($checkpoint === null && $checkpointEvery !== null) {
            throw new ArgumentException('fit: checkpointEvery needs a checkpoint to write to');
        }
        [$task, $descent] = [$this->task, $this->descent];
        $plan = new Plan($train, $validation, $epochs, $batchSize, $shuffle, $dropLast);
        $modes = ['loss' => 'min'] + $plan->named(['loss' => 'min'] + $task->metrics->modes);
        $stopper = $earlyStopping === null ? null : new Stopper($earlyStopping, $modes);
        $keeper = $checkpoint === null
            ? null
            : new Keeper($checkpoint, $checkpointEvery, $task->model, $descent, $plan, $stopper, $this->reporter);
        $run = new Run($task, $descent, $plan, $stopper, $keeper, $this->reporter);
        $onEpoch ??= static fn(History $_): bool => true;
        return Engine::enableGrad(static fn(): History => $run->finish($onEpoch(...)));
    }

    /**
     * The mean loss and each metric, in evaluation mode.
     *
     * @return array<string, float>
     */
    public function evaluate(Dataset $data, int $batchSize = 256): array
    {
        Task::expectLabelled($data, 'evaluate: the dataset');
        return $this->task->evaluate($data, $batchSize);
    }

    /** The model's outputs for all the samples, in evaluation mode. */
    public function predict(Dataset|Tensor $samples, int $batchSize = 256): Tensor
    {
        return $this->task->predict($samples instanceof Tensor ? Dataset::fromTensors($samples) : $samples, $batchSize);
    }
}
