<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Override;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Exportable;
use Talario\Internal\Support\DefaultDevice;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * A published network with the head of a task. It keeps its files and its tensors' names, so that it can be saved again.
 *
 * @internal
 * @template M of ClassificationModel
 */
abstract class PublishedModel implements Exportable
{
    /** @var array<string, Tensor> The model's tensors by their published names. */
    protected array $weights;

    /** @param M $model */
    protected function __construct(
        protected Repository $repository,
        Loader $loader,
        protected ClassificationModel $model,
    ) {
        $model->requiresGrad_()->eval();
        $this->weights = $loader->loaded();
    }

    /** A clone has its own weights and settings, so that fine-tuning it does not change the original. */
    public function __clone(): void
    {
        $tensors = static fn(Module $model): array => [...$model->parameters(), ...$model->buffers()];
        $originals = array_map(spl_object_id(...), $tensors($this->model));
        [$this->model, $this->repository] = [clone $this->model, clone $this->repository];
        $copies = array_combine($originals, $tensors($this->model));
        $copy = static fn(Tensor $original): Tensor => $copies[spl_object_id($original)] ?? $original;
        $this->weights = array_map($copy, $this->weights);
    }

    /**
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param ?string $quantize 'q8' rounds the matrices to 8 bits as they are read
     */
    #[Override]
    public static function load(string $repoOrFolder, ?string $revision = null, ?string $quantize = null): static
    {
        return Repository::load($repoOrFolder, $revision, static::of(...), quantization: Quantization::of($quantize));
    }

    /** Atomically writes a folder that `load()`, `ModelStore::load()` and Python's libraries read. */
    public function save(string $dir): void
    {
        $this->expectFloats('save', "Python's libraries could not read it. ModelStore::save() can save it");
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

    protected function expectFloats(string $method, string $reason): void
    {
        if ($this->repository->quantization !== null) {
            throw new ArgumentException("{$method}: the model is quantised, so {$reason}");
        }
    }

    protected function config(): Config
    {
        return $this->repository->config();
    }

    /**
     * @template T
     * @param Closure(): T $work makes its tensors on the model's device
     * @return T
     */
    protected function onDevice(Closure $work): mixed
    {
        return DefaultDevice::with(array_values($this->weights)[0]->device(), $work);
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
            return $this->onDevice(static fn(): mixed => Engine::noGrad($work));
        } finally {
            if ($wasTraining) {
                $this->model->train();
            }
        }
    }
}
