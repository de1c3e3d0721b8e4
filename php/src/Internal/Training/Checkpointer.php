<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Support\Unchanged;
use Talario\Internal\Training\Distributed\ForwardState;
use Talario\Internal\Training\Distributed\Sharding;
use Talario\NN\Module;
use Talario\Tensor;
use Throwable;

/**
 * Saves a training run to its checkpoint, and resumes it from there.
 *
 * @internal
 */
final class Checkpointer
{
    /** The step of the latest save, or null before there is one. */
    public ?int $savedStep = null;

    /** @var array<string, Module> By the names of their entries. */
    private readonly array $modules;

    private readonly RunIdentity $identity;

    private readonly MutableProperties $properties;

    /** @var Closure(): Batch What the probe runs on. */
    private readonly Closure $sample;

    public function __construct(
        private readonly string $path,
        private readonly Evaluator $evaluator,
        private readonly OptimizerStep $step,
        private readonly RunConfig $config,
        ?EarlyStopper $stopper,
        private readonly Reporter $reporter,
        private readonly int $shards,
    ) {
        $model = $evaluator->model;
        $this->modules = array_filter(['model' => $model, 'extra' => ExtraParameters::of($step->optimizer, $model)]);
        $this->identity = new RunIdentity($this->modules, $evaluator->criterion, $step, $config, $stopper);
        $this->properties = new MutableProperties($evaluator);
        // A whole batch may not fit one process.
        $rows = $shards === 1 ? null : max(1, intdiv(Sharding::batchSize($config->train) ?? 1, $shards));
        $this->sample = static fn(): Batch => $config->train->sample($rows);
        // A loader keeps it, since reading it in the middle of an epoch would rewind an iterator.
        ($this->sample)();
    }

    /** If it throws, nothing has changed. */
    public function resume(CheckpointFile $file): TrainerState
    {
        $loader = new CheckpointLoader($file);
        [$state, $trainable] = $loader->fitting('run', fn(): array => $this->checked($file));
        // On the CPU, since a GPU may have no room for a second copy.
        $copy = static fn(Tensor $tensor): Tensor => $tensor->to('cpu')->clone();
        $weights = array_map(static fn(Module $module): array => array_map(
            $copy,
            $module->stateDict(),
        ), $this->modules);
        $generator = Engine::getRngState();
        try {
            $this->load($file, $loader, $state);
        } catch (Throwable $error) {
            $this->properties->reset();
            foreach ($this->modules as $name => $module) {
                $module->loadStateDict($weights[$name], strict: false);
            }
            Engine::setRngState($generator);
            throw $error;
        }
        // A callback may have frozen or unfrozen parameters during the run.
        foreach ($this->evaluator->model->namedParameters() as $name => $parameter) {
            $parameter->requiresGrad_($trainable[$name]);
        }
        $this->savedStep = $state->steps($this->config->batches);
        $this->reporter->resumed($this->path, $this->savedStep);
        return $state;
    }

    public function isDue(TrainerState $state): bool
    {
        $batches = $this->config->batches;
        return ($state->steps($batches) % ($this->config->checkpointEvery ?? $batches)) === 0;
    }

    /** The first process writes, and the others wait for it. */
    public function save(TrainerState $state): void
    {
        // The probe calls the loss, whose counters must stay as on the other processes.
        $carried = $this->shards > 1 || $this->config->team->world !== null ? new ForwardState($this->evaluator) : null;
        $carried?->remember();
        $this->config->team->onFirst(fn(): mixed => $this->write($state));
        $carried?->restore();
        $this->savedStep = $state->steps($this->config->batches);
        $this->reporter->saved($this->path, $this->savedStep);
    }

    private function write(TrainerState $state): void
    {
        $entries = [
            'probe' => Probe::measure($this->evaluator, $this->sample),
            ...$this->identity->export(),
            'properties' => $this->properties->export(),
            'position' => $state->export(),
            'trainable' => $this->trainable(),
            'shards' => $this->shards,
        ];
        $best = array_filter(['best' => $state->bestWeights]);
        CheckpointFile::write($this->path, $this->modules + $this->optimizers() + $entries + $best);
    }

    /** @return array{TrainerState, array<string, bool>} the saved progress, and which parameters were being trained */
    private function checked(CheckpointFile $file): array
    {
        $this->identity->expectSame($file);
        Unchanged::check((new CheckpointLoader($file))->shards(), $this->shards, 'shards');
        $state = TrainerState::import($file->entry('position'), $this->config->batches);
        $begun = count($state->history) + min($state->meter->batches, 1);
        if ($begun > $this->config->epochs) {
            throw new ArgumentException("it has reached epoch {$begun}, but epochs is {$this->config->epochs}");
        }
        $trainable = $this->trainable();
        return [$state, TypeCheck::like($file->entries['trainable'] ?? $trainable, $trainable, 'trainable')];
    }

    /**
     * The weights are loaded first, because the probe needs them. The optimizer comes last, so a failure leaves it as
     * it was.
     */
    private function load(CheckpointFile $file, CheckpointLoader $loader, TrainerState $state): void
    {
        if (array_key_exists('properties', $file->entries)) {
            $loader->fitting('model', fn(): mixed => $this->properties->load($file->entry('properties')));
        }
        if (array_key_exists('best', $file->entries)) {
            $state->bestWeights = $loader->weights('best', $this->evaluator->model);
        }
        [$loadWeights, $loadOptimizer] = [
            $loader->prepare($this->modules),
            $loader->prepare($this->optimizers(), $this->modules),
        ];
        Engine::setRngState($file->generator);
        $loadWeights();
        if (($file->entries['probe'] ?? null) !== null) {
            $loader->fitting('run', fn(): mixed => Probe::expectSame(
                $file->entry('probe'),
                $this->evaluator,
                $this->sample,
            ));
        }
        $loadOptimizer();
    }

    /** @return array<string, bool> */
    private function trainable(): array
    {
        return array_map(
            static fn(Tensor $tensor): bool => $tensor->requiresGrad(),
            $this->evaluator->model->namedParameters(),
        );
    }

    /** @return array<string, object> */
    private function optimizers(): array
    {
        return array_filter(['optimizer' => $this->step->optimizer, 'scheduler' => $this->step->scheduler]);
    }
}
