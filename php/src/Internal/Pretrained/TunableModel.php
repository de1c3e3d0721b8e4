<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Override;
use Talario\Dataset;
use Talario\Engine;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Exportable;
use Talario\Internal\Support\Check;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Optim\AdamW;
use Talario\Optim\LRScheduler\LinearLR;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Training\History;

/**
 * What the classifiers of texts, tokens and images share: a head with its labels, fine-tuning and saving.
 *
 * @internal
 * @template M of ClassificationModel
 */
abstract class TunableModel implements Exportable
{
    /** @var string The head's part in the family's table of names. */
    protected const HEAD = 'head';

    /** The least learning rate of a new head, which starts from random weights. */
    private const HEAD_RATE = 2e-3;

    /** @var array<string, Tensor> The model's tensors by their published names. */
    private array $weights;

    private readonly string $headName;

    /** @param M $model */
    protected function __construct(
        private Repository $repository,
        Loader $loader,
        protected ClassificationModel $model,
        protected LabelEncoder $labels,
    ) {
        if ($labels->classes !== []) {
            $model->head = $loader->linear(static::HEAD, $model->features, count($labels->classes));
        }
        $model->requiresGrad_()->eval();
        [$this->weights, $this->headName] = [$loader->loaded(), $loader->name(static::HEAD)];
    }

    /** A clone has its own weights and labels, so that fine-tuning it does not change the original. */
    public function __clone(): void
    {
        $tensors = static fn(Module $model): array => [...$model->parameters(), ...$model->buffers()];
        $originals = array_map(spl_object_id(...), $tensors($this->model));
        [$this->model, $this->repository] = [clone $this->model, clone $this->repository];
        $copies = array_combine($originals, $tensors($this->model));
        $copy = static fn(Tensor $original): Tensor => $copies[spl_object_id($original)] ?? $original;
        $this->weights = array_map($copy, $this->weights);
    }

    /** @param ?string $revision a branch, a tag or a commit on the hub */
    #[Override]
    public static function load(string $repoOrFolder, ?string $revision = null): static
    {
        return Repository::load($repoOrFolder, $revision, static::of(...));
    }

    /** @return list<bool|int|float|string> in the order of the model's outputs */
    public function classes(): array
    {
        return $this->labels->classes;
    }

    /**
     * Replaces the head by an untrained one for these classes.
     *
     * @param list<bool|int|float|string> $classes
     */
    public function newHead(array $classes): static
    {
        $labels = LabelEncoder::sorted($classes)->expectSeveral();
        $head = new Linear($this->model->features, count($labels->classes));
        $this->repository->edit('config.json', $this->labelSettings($labels));
        [$this->model->head, $this->labels] = [$head, $labels];
        $this->weights = [...$this->weights, ...$head->namedParameters($this->headName)];
        return $this;
    }

    /** Whether training changes only the head. */
    public function freezeBody(bool $frozen = true): static
    {
        $this->model->freezeBody($frozen);
        return $this;
    }

    /** The network, for a `Trainer` of your own. It takes the samples of `dataset()`, and gives logits. */
    public function module(): Module
    {
        return $this->model;
    }

    /** Atomically writes a folder that `load()`, `ModelStore::load()` and Python's libraries read. */
    public function save(string $dir): void
    {
        (new Export($dir))->write(static::class, $this->repository->texts(), $this->weights);
    }

    #[Override]
    public function toSaved(): array
    {
        return $this->repository->toSaved($this->weights);
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        return static::of(Repository::fromSaved($saved));
    }

    abstract protected static function of(Repository $repository): static;

    /** @return array<string, mixed> the changes to config.json for a head with these labels */
    abstract protected function labelSettings(LabelEncoder $labels): array;

    protected function config(): Config
    {
        return $this->repository->config();
    }

    /** Checks fineTune()'s arguments, before any data is prepared. */
    protected static function checkTuning(int $rows, int $epochs, int $batchSize, float $lr): void
    {
        Check::atLeast('fineTune', 1, ['epochs' => $epochs, 'batchSize' => $batchSize, 'the rows' => $rows]);
        Check::atLeast('fineTune', 0, ['lr' => $lr]);
    }

    /**
     * Fine-tunes on data that is prepared already, so that bad data leaves the model as it was.
     *
     * @param LabelEncoder $labels the model's own, or else those of a new head
     * @param array<array-key, string|Closure> $metrics as `Trainer` takes them
     */
    protected function train(
        LabelEncoder $labels,
        Dataset $train,
        ?Dataset $validation,
        array $metrics,
        int $epochs,
        int $batchSize,
        float $lr,
        bool $freezeBody,
    ): History {
        $isKnown = $labels === $this->labels;
        ($isKnown ? $this : $this->newHead($labels->classes))->freezeBody($freezeBody);
        // A head that is kept is also trained as single-label, whatever it was before.
        $this->repository->edit('config.json', $this->labelSettings($labels));

        $body = $this->model->body()->parameters();
        $rest = array_filter($this->model->parameters(), static fn(Tensor $one): bool => !in_array($one, $body, true));
        $head = ['params' => array_values($rest), 'lr' => $isKnown ? $lr : max($lr, self::HEAD_RATE)];
        $optimizer = new AdamW($freezeBody ? [$head] : [$head, ['params' => $body]], lr: $lr);
        $steps = (int) min($epochs * ceil(count($train) / $batchSize), Check::MAX_SIZE);
        $schedule = new LinearLR($optimizer, startFactor: 1.0, endFactor: 0.0, totalIters: $steps);
        $trainer = new Trainer(
            $this->model,
            $optimizer,
            F::crossEntropy(...),
            $metrics,
            $schedule,
            'step',
            clipGradNorm: 1.0,
        );
        try {
            return $trainer->fit($train, $epochs, $batchSize, $validation);
        } finally {
            $this->model->zeroGrad();
        }
    }

    /**
     * Runs the model in evaluation mode and without gradients, and then restores its mode.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    protected function infer(Closure $work): mixed
    {
        $wasTraining = $this->model->training();
        if ($wasTraining) {
            $this->model->eval();
        }
        try {
            return Engine::noGrad($work);
        } finally {
            if ($wasTraining) {
                $this->model->train();
            }
        }
    }
}
