<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Classifier;
use Talario\Estimator;
use Talario\Estimators\CalibratedClassifier;
use Talario\Exception\FileException;
use Talario\Internal\Data\Extents;
use Talario\Internal\Data\Schema;
use Talario\Internal\Estimators\Base\BaseEstimator;
use Talario\Internal\Estimators\Decision\BaseMetaClassifier;
use Talario\Internal\Estimators\Decision\BaseThresholdClassifier;
use Talario\Internal\Persistence\Disk;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Pretrained\TunableModel;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Transformers\ColumnTransformer;
use Talario\ModelStore;
use Talario\Persistable;
use Talario\Pipeline;
use Talario\Transformer;

/**
 * A saved model of any class, and what `inspect` and `predict` need to know of it.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of model answers in its own way.
 */
final class ModelFolder
{
    public readonly Persistable $model;

    public function __construct(
        public readonly string $folder,
    ) {
        if (!is_dir($folder)) {
            $cause = file_exists($folder)
                ? 'it is a file, and a model is a folder'
                : 'there is no such folder. A model on the hub needs --task';
            throw new FileException("cannot load the model in {$folder}: {$cause}");
        }
        $this->model = ModelStore::load($folder);
    }

    /** Whether a `save()` wrote this folder. */
    public static function isSaved(string $folder): bool
    {
        return is_file("{$folder}/" . Folder::METADATA) || is_file("{$folder}/" . Export::RECORD);
    }

    /** @return list<string> */
    public function files(): array
    {
        /** @var array<string> $names */
        $names = is_file("{$this->folder}/" . Folder::METADATA)
            ? preg_grep('/^talario-(model\.json|\w+\.safetensors)$/D', Disk::names($this->folder))
            : (new Export($this->folder))->names();
        return array_values(array_map(fn(string $name): string => "{$this->folder}/{$name}", $names));
    }

    public function bytes(): int
    {
        return array_sum(array_map(static fn(string $file): int => (int) filesize($file), $this->files()));
    }

    /** @return list<Transformer> */
    public function transformers(): array
    {
        return $this->model instanceof Pipeline ? $this->model->transformers() : [];
    }

    /** @return list<object> all that the rows pass through, with the steps inside a pipeline or a wrapping classifier */
    public function steps(): array
    {
        $steps = array_filter($this->parts($this->model), static fn(object $part): bool => !$part instanceof Pipeline);
        return (
            $this->model instanceof Estimator || $this->model instanceof ColumnTransformer ? array_values($steps) : []
        );
    }

    /** @return array<array-key, list<float>> what `Extents` noted in training, if the model has a pipeline */
    public function extents(): array
    {
        $pipeline = current(array_filter(
            $this->parts($this->model),
            static fn(object $part): bool => $part instanceof Pipeline,
        ));
        /** @var array<array-key, mixed> $saved */
        $saved = $pipeline instanceof Pipeline ? $pipeline->toSaved()['extents'] ?? [] : [];
        return array_map(static fn(mixed $extent): array => TypeCheck::floats(
            TypeCheck::like($extent, [], 'extents'),
            'extents',
        ), $saved);
    }

    /** The step that predicts, if there is one. */
    public function estimator(): ?Estimator
    {
        /** @var mixed $last */
        $last = $this->model instanceof Pipeline ? $this->model->toSaved()['estimator'] : $this->model;
        return $last instanceof Estimator ? $last : null;
    }

    public function isFitted(): bool
    {
        return match (true) {
            $this->model instanceof Pipeline => $this->model->toSaved()['isFitted'] === true,
            $this->model instanceof BaseEstimator => $this->model->toSaved()['fit'] !== null,
            $this->model instanceof ColumnTransformer => $this->model->toSaved()['learned'] !== null,
            default => true,
        };
    }

    /** The columns that a fitted model needs, if it knows them by name. */
    public function schema(): ?Schema
    {
        $model = $this->model;
        $saved =
            $model instanceof Pipeline || $model instanceof BaseEstimator || $model instanceof ColumnTransformer
                ? $model->toSaved()
                : [];
        /** @var array{fit?: array{columns: array<string, mixed>}} $saved */
        $schema = Schema::fromSaved($saved['fit']['columns'] ?? $saved);
        return $schema->types === null ? null : $schema;
    }

    /** @return list<bool|int|float|string> none, unless it is a classifier */
    public function classes(): array
    {
        $last = $this->estimator() ?? $this->model;
        return $last instanceof Classifier || $last instanceof TunableModel ? $last->classes() : [];
    }

    /** @return list<object> a model, and what is inside it */
    private function parts(object $model): array
    {
        /** @var list<?object> $inner */
        $inner = match (true) {
            $model instanceof Pipeline => [...$model->transformers(), $model->toSaved()['estimator']],
            $model instanceof BaseMetaClassifier && !$this->isFitted() => [$model->estimator],
            $model instanceof CalibratedClassifier => [$model->estimators()[0]],
            $model instanceof BaseThresholdClassifier => [$model->estimator()],
            default => [],
        };
        return [$model, ...array_merge(...array_map($this->parts(...), array_filter($inner)))];
    }
}
