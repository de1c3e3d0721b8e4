<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Engine;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Training\Distributed\Agreement;
use Talario\Internal\Training\Distributed\ShardedTraining;
use Talario\Internal\Training\Distributed\ShardedValidation;
use Talario\Training\History;

/**
 * The training loop of `Trainer` and of the neural estimators: epochs, with validation, early stopping and checkpoints.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Validation, early stopping, checkpoints and callbacks are each optional.
 */
final class TrainingLoop
{
    private const ADVICE = 'Lower the learning rate, clip the gradients, or check the data for NAN and huge values.';

    private readonly TrainerState $state;
    private readonly ?EarlyStopper $stopper;
    private readonly ?Checkpointer $checkpointer;
    private readonly Reporter $reporter;
    private readonly Agreement $agreement;

    /** Null if a batch is one shard. Each process then takes the whole step by itself. */
    private ?ShardedTraining $sharded = null;

    private ?ShardedValidation $shardedValidation = null;

    /** The name of the measure that a plateau schedule watches. */
    private readonly string $watched;

    /** Resumes from the checkpoint, if there is one. */
    public function __construct(
        private readonly Evaluator $evaluator,
        private readonly OptimizerStep $step,
        private readonly RunConfig $config,
        Reporter $reporter = new Reporter(null, showsProgress: false),
    ) {
        $modes = $config->prefixed(['loss' => 'min'] + $evaluator->metrics->modes);
        $this->watched = $step->watched($modes);
        $this->stopper = $config->earlyStopping === null
            ? null
            : new EarlyStopper($config->earlyStopping, $config->tolerance, ['loss' => 'min'] + $modes);
        $this->reporter = $reporter->within($config->team);
        $this->agreement = new Agreement($evaluator, $step, $config);
        [$this->checkpointer, $this->state] = $config->team->guard($this->start(...));
    }

    /** @return array{?Checkpointer, TrainerState} */
    private function start(): array
    {
        [$evaluator, $config, $team] = [$this->evaluator, $this->config, $this->config->team];
        $team->shareGenerator();
        $this->agreement->expectSameStart();
        $file = $config->checkpoint === null ? null : CheckpointFinder::find($config->checkpoint, $team);
        return $team->together(function () use ($evaluator, $config, $team, $file): array {
            $saved = $file === null ? null : (new CheckpointLoader($file))->shards();
            $shards = $config->shards ?? $saved ?? ShardedTraining::defaultCount($evaluator->model, $config);
            $checkpointer = $config->checkpoint === null
                ? null
                : new Checkpointer(
                    $config->checkpoint,
                    $evaluator,
                    $this->step,
                    $config,
                    $this->stopper,
                    $this->reporter,
                    $shards,
                );
            $state = ($file === null ? null : $checkpointer?->resume($file)) ?? new TrainerState();
            $this->stopper?->replay($state->history);
            $epochs = $config->epochs - count($state->history);
            $this->step->expectToLast($epochs, ($epochs * $config->batches) - $state->meter->batches);
            if ($shards > 1) {
                $this->sharded = new ShardedTraining($evaluator, $this->step->optimizer, $config, $shards);
                $measured = $config->validation ?? $config->train;
                $this->shardedValidation = new ShardedValidation($evaluator, $measured, $team, $shards);
            }
            $this->reporter->started($shards, $team->size);
            return [$checkpointer, $state];
        });
    }

    /**
     * Trains the model, and leaves it in evaluation mode.
     *
     * @param ?Closure(History): mixed $beforeSave is called after each epoch, and stops the run by returning false. The
     *     checkpoint includes what it changes.
     * @param ?Closure(History): void $afterSave is called once the epoch is in the checkpoint
     */
    public function run(?Closure $beforeSave = null, ?Closure $afterSave = null): History
    {
        try {
            $train = fn(): mixed => $this->train($beforeSave, $afterSave);
            $this->config->team->guard(static fn(): mixed => Engine::enableGrad($train));
        } catch (NonFiniteException $error) {
            $this->restoreBest();
            throw $this->reporter->diverged($error, $this->checkpointer?->savedStep);
        } finally {
            $this->reporter->clear();
        }
        $this->restoreBest();
        $this->evaluator->model->eval();
        $history = $this->history();
        $this->reporter->finished($history);
        return $history;
    }

    private function train(?Closure $beforeSave, ?Closure $afterSave): void
    {
        $goesOn = $this->hasEpochsLeft();
        while ($goesOn) {
            $this->trainEpoch();
            $this->record($this->measure());
            $goesOn = ($beforeSave === null || $this->callInTrainingMode($beforeSave)) && $this->hasEpochsLeft();
            if (!$goesOn || $this->checkpointer?->isDue($this->state) === true) {
                $this->checkpointer?->save($this->state);
            }
            if ($afterSave !== null) {
                $afterSave($this->history());
            }
        }
        $this->agreement->expectSameEnd();
    }

    /** @return bool whether the callback lets the run go on */
    private function callInTrainingMode(Closure $callback): bool
    {
        $this->evaluator->model->train();
        $team = $this->config->team;
        $stops = $team->any($team->together(fn(): bool => $callback($this->history()) === false));
        $this->agreement->expectSameAfterCallback();
        $team->shareGenerator();
        $this->sharded?->survey();
        return !$stops;
    }

    /** @param array<string, float> $measures */
    private function record(array $measures): void
    {
        $this->state->history[] = $measures;
        $this->state->meter = new LossMeter();
        $this->step->afterEpoch($measures[$this->watched]);
        $this->stopper?->review($this->state, $this->evaluator->model);
        $this->reporter->epochEnded(count($this->state->history), $this->config->epochs, $measures);
    }

    private function restoreBest(): void
    {
        if ($this->state->bestWeights !== null) {
            $this->evaluator->model->loadStateDict($this->state->bestWeights);
        }
    }

    private function hasEpochsLeft(): bool
    {
        return count($this->state->history) < $this->config->epochs && $this->stopper?->isOutOfPatience() !== true;
    }

    private function history(): History
    {
        return new History($this->state->history, $this->state->bestEpoch, $this->stopper?->isOutOfPatience() === true);
    }

    /** One pass over the training set, or the rest of the pass that a checkpoint was saved in. */
    private function trainEpoch(): void
    {
        if ($this->state->meter->batches === 0) {
            $this->state->lr = $this->step->lr();
        }
        $this->evaluator->model->train();
        $this->sharded?->sharding->recheck();
        $this->reporter->epochStarts($this->state->meter);
        foreach ($this->batches() as $batch) {
            if ($this->sharded === null) {
                $this->backward($batch->whole());
            } else {
                $this->state->meter->add(...$this->sharded->backward($batch));
            }
            $this->step->take();
            $this->afterStep();
        }
        if ($this->config->batches === 0) {
            // A stream's last step was not known to be the last.
            $this->expectFiniteWeights();
        }
    }

    private function backward(Batch $batch): void
    {
        $criterion = $this->evaluator->criterion;
        $loss = $criterion->loss($batch->outputs($this->evaluator->model), $batch->target);
        $this->state->meter->add($criterion->mean($loss, $batch->size), $batch->size);
        $this->step->optimizer->zeroGrad();
        $loss->backward();
    }

    /**
     * The epoch's row of the history.
     *
     * @return array<string, float>
     */
    private function measure(): array
    {
        [$config, $measures] = [$this->config, ['loss' => $this->state->meter->read()]];
        if ($config->validation !== null || $this->evaluator->metrics->modes !== []) {
            $measures += $config->prefixed(
                $this->shardedValidation?->measure() ?? $this->evaluator->validate(
                    $config->validation ?? $config->train,
                ),
            );
        }
        // All must stop after the same epoch, even if their devices or their metrics are not exact.
        $measures = $config->team->from(0, $measures);
        $loss = $measures['val_loss'] ?? 0.0;
        if (!is_finite($loss)) {
            throw $config->team->common(new NonFiniteException(sprintf(
                'fit: the validation loss is %s after epoch %d.'
                . ' Check the validation set for NAN and huge values, or lower the learning rate.',
                var_export($loss, true),
                $this->epoch(),
            )));
        }
        return $measures + ['lr' => $this->state->lr];
    }

    /** @return iterable<ShardedBatch> */
    private function batches(): iterable
    {
        $spans = $this->sharded === null ? null : $this->sharded->sharding->spans(...);
        if ($this->state->meter->batches === 0) {
            $this->state->epochGenerator = Engine::getRngState();
            return $this->config->train->epoch(0, $spans);
        }
        // A resumed epoch draws its order again, from the generator's state at its start.
        $generator = Engine::getRngState();
        Engine::setRngState($this->state->epochGenerator);
        $batches = $this->config->train->epoch($this->state->meter->batches, $spans);
        Engine::setRngState($generator);
        return $batches;
    }

    private function afterStep(): void
    {
        [$meter, $checkpointer] = [$this->state->meter, $this->checkpointer];
        if ($meter->batches === $this->config->batches) {
            // An epoch's last step is saved later, together with its measures.
            $this->expectFiniteWeights();
        } elseif ($checkpointer !== null && $checkpointer->isDue($this->state)) {
            $this->expectFiniteWeights();
            $checkpointer->save($this->state);
        } elseif ($meter->isFull() || $this->config->team->size === 1 && $this->reporter->wantsLoss()) {
            // Several processes must notice divergence at the same step, so they do not go by the clock.
            $this->expectFiniteLosses();
        }
    }

    private function expectFiniteLosses(): void
    {
        $this->state->meter->read();
        if ($this->state->meter->failure !== null) {
            [$step, $loss] = $this->state->meter->failure;
            throw $this->divergence('the loss is ' . var_export($loss, true) . ' at', $step);
        }
        $this->reporter->progress($this->epoch(), $this->config, $this->state->meter);
    }

    /** A finite loss can have a NaN gradient. The next loss would show it only after the weights were saved. */
    private function expectFiniteWeights(): void
    {
        $this->expectFiniteLosses();
        $parameter = $this->step->nonFiniteParameter();
        if ($parameter !== null) {
            $name = array_search($parameter, $this->evaluator->model->namedParameters(), strict: true);
            $name = $name === false ? 'outside the model' : "'{$name}'";
            throw $this->divergence("the parameter {$name} is not finite after", $this->state->meter->batches);
        }
    }

    private function divergence(string $what, int $step): NonFiniteException
    {
        $ofAll = $this->config->batches === 0 ? '' : " of {$this->config->batches}";
        return $this->config->team->common(
            new NonFiniteException("fit: {$what} epoch {$this->epoch()}, step {$step}{$ofAll}. " . self::ADVICE),
        );
    }

    /** The number of the current epoch, from 1. */
    private function epoch(): int
    {
        return count($this->state->history) + 1;
    }
}
