<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Closure;
use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Events\Dispatcher;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Training\FitContext;
use Talario\Laravel\Events\EpochCompleted;
use Talario\Laravel\Events\ModelTrained;
use Talario\Laravel\Recipe;
use Talario\ModelStore;

/**
 * Trains a named model, for the job and for the command.
 *
 * @internal
 */
final class Training
{
    public function __construct(
        private readonly Container $container,
        private readonly ModelConfig $config,
        private readonly Dispatcher $events,
    ) {}

    public function run(string $name): void
    {
        if (!$this->tryRun($name, null, static fn(int $_epoch): null => null)) {
            throw new FileException("the model '{$name}' is being trained by another process");
        }
    }

    /**
     * @param ?string $jobId a queue may deliver a long job twice, and the job must not train again once it has finished
     * @param Closure(int): mixed $onProgress called with 0 once this process holds the lock, and then with each epoch
     * @return bool false if another process is training the model
     */
    public function tryRun(string $name, ?string $jobId, Closure $onProgress): bool
    {
        $model = $this->config->trainable($name);
        $recipe = $this->recipe($model);
        $workspace = Workspace::claim($model->localFolder());
        if ($workspace === null) {
            return false;
        }
        try {
            if ($jobId === null || $jobId !== $workspace->lastJob()) {
                $onProgress(0);
                // All attempts share a seed, so a recipe that shuffles or builds a module does the same in each.
                $rows = Seeded::run($workspace->seed(), fn(): int => $this->fit(
                    $model,
                    $recipe,
                    $workspace,
                    $onProgress,
                ));
                $this->events->dispatch(new ModelTrained($name, $rows));
                $workspace->finish($jobId);
            }
            return true;
        } finally {
            $workspace->release();
        }
    }

    /**
     * @param Closure(int): mixed $onProgress
     * @return int the number of rows
     */
    private function fit(SavedModel $model, Recipe $recipe, Workspace $workspace, Closure $onProgress): int
    {
        [$data, $estimator] = [$recipe->dataset(), $recipe->estimator()];
        $report = function (int $epoch, int $maxEpochs, float $loss, ?float $validationLoss) use (
            $model,
            $onProgress,
        ): void {
            $onProgress($epoch);
            $this->events->dispatch(new EpochCompleted($model->name, $epoch, $maxEpochs, $loss, $validationLoss));
        };
        $checkpoints = $workspace->checkpoints(self::fingerprint($data, $estimator, $workspace->scratch()));
        FitContext::with(new FitContext($checkpoints, $report), static fn(): object => $estimator->fit($data));
        $model->save($estimator);
        return count($data);
    }

    /**
     * Tells whether two attempts have the same estimator and the same data.
     *
     * @param string $scratch a folder to save the estimator in, as its weights may not fit in PHP's memory
     */
    private static function fingerprint(Dataset $data, Estimator $estimator, string $scratch): string
    {
        // An estimator that cannot be saved also fails here, before any time is spent on training it.
        ModelStore::save($estimator, $scratch);
        return implode("\n", [hash_file('xxh128', "{$scratch}/" . Folder::METADATA), ...Fingerprint::of($data)]);
    }

    private function recipe(SavedModel $model): Recipe
    {
        $class = (string) $model->recipe;
        if (!is_subclass_of($class, Recipe::class)) {
            throw new ArgumentException(
                "the recipe of the model '{$model->name}' must be a class that implements "
                . Recipe::class
                . ", and {$class} is not",
            );
        }
        /** @var Recipe */
        return $this->container->make($class);
    }
}
