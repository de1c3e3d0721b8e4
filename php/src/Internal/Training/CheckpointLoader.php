<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Modules\Members;
use Talario\Internal\Optim\Constants;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\Optimizer;
use Talario\TalarioException;
use Talario\Tensor;

/**
 * Loads a checkpoint's entries into modules, optimizers and schedules.
 *
 * @internal
 */
final class CheckpointLoader
{
    public function __construct(
        private readonly CheckpointFile $file,
    ) {}

    /**
     * Checks that every object fits its entry, and returns a function that loads them all.
     *
     * @param array<array-key, mixed> $objects by the names of their entries
     * @param array<array-key, Module> $models others that an optimizer's parameters may belong to
     */
    public function prepare(array $objects, array $models = []): Closure
    {
        $models += array_filter($objects, static fn(mixed $object): bool => $object instanceof Module);
        $loads = [];
        foreach (array_keys($objects) as $name) {
            $loads[] = $this->prepareLoad((string) $name, $objects[$name], $models);
        }
        return static fn(): array => array_map(static fn(Closure $load): mixed => $load(), $loads);
    }

    /**
     * Runs a check of the file's contents, and turns its error into one that names the file.
     *
     * @template T
     * @param Closure(): T $check
     * @return T
     */
    public function fitting(string $what, Closure $check): mixed
    {
        try {
            return $check();
        } catch (TalarioException $error) {
            throw new FileException(
                "the checkpoint {$this->file->path} does not fit this {$what}: {$error->getMessage()}."
                . ' To start anew, name another file or remove this one.',
                previous: $error,
            );
        }
    }

    /** How many shards a trainer's run has. A checkpoint that does not say has one. */
    public function shards(): int
    {
        return $this->fitting('run', fn(): int => max(1, TypeCheck::count(
            $this->file->entries['shards'] ?? 1,
            'shards',
        )));
    }

    /**
     * An entry's weights, checked against the model's names and shapes.
     *
     * @return array<string, Tensor>
     */
    public function weights(string $name, Module $model): array
    {
        return $this->fitting('model', function () use ($name, $model): array {
            $members = new Members($model);
            [$own, $saved] = [$members->state, $members->completed($this->file->entry($name))];
            TypeCheck::keys($saved, $own, $name);
            foreach ($own as $key => $tensor) {
                $own[$key] = TypeCheck::tensor($saved[$key] ?? null, $tensor, "{$name}[{$key}]");
            }
            return $own;
        });
    }

    /** @param array<array-key, Module> $models */
    private function prepareLoad(string $name, mixed $object, array $models): Closure
    {
        if ($object instanceof Module) {
            $weights = $this->weights($name, $object);
            return static fn(): array => $object->loadStateDict($weights);
        }
        if (!$object instanceof Optimizer && !$object instanceof LRScheduler) {
            $type = get_debug_type($object);
            throw new ArgumentException("load: '{$name}' must be a module, an optimizer or a schedule, not {$type}");
        }
        return $object instanceof Optimizer
            ? $this->fitting('optimizer', fn(): Closure => $object->prepareLoad(Constants::dropFrom(
                $this->file->entry($name),
                $object,
                $models,
            )))
            : $this->fitting('schedule', fn(): Closure => $object->prepareLoad($this->file->entry($name)));
    }
}
