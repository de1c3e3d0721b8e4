<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Closure;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimators\MLPClassifier;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\ModuleClassifier;
use Talario\Estimators\ModuleRegressor;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Training\Criterion;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\FitContext;
use Talario\Internal\Training\OptimizerStep;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\TrainingLoop;
use Talario\Optim\Adam;
use Talario\Tensor;
use Talario\Training\EarlyStopping;
use Talario\Training\History;

/**
 * Runs the training loop with the settings that the neural estimators have in common, which are scikit-learn's.
 *
 * @internal
 */
final class NetworkTrainer
{
    /** By default, fewer rows than this are too few to spare any for validation. */
    private const ENOUGH_TO_VALIDATE = 200;

    /** scikit-learn's default. A small table gets smaller batches, so that an epoch has `MIN_STEPS` steps. */
    private const BATCH_SIZE = 200;
    private const MIN_STEPS = 16;

    /** Checks the estimator's settings. */
    public function __construct(
        private readonly MLPClassifier|MLPRegressor|ModuleClassifier|ModuleRegressor $settings,
        string $penaltyName,
        private readonly float $penalty,
    ) {
        $owner = Show::className($settings);
        Check::atLeast($owner, 1, [
            'batchSize' => $settings->batchSize ?? 1,
            'maxIter' => $settings->maxIter,
            'nIterNoChange' => $settings->nIterNoChange,
        ]);
        Check::atLeast($owner, 0, [
            'tol' => $settings->tol,
            'learningRateInit' => $settings->learningRateInit,
            $penaltyName => $penalty,
        ]);
        Check::between($owner, 0, 1, ['validationFraction' => $settings->validationFraction]);
    }

    /**
     * Trains until the loss stops falling, and keeps the best epoch.
     *
     * @template M of NeuralModel
     * @param Closure(): M $fresh makes the model to train. It is called under the estimator's seed.
     * @return M
     */
    public function fit(Dataset $data, Objective $objective, Closure $fresh): NeuralModel
    {
        /** @var M */
        return Seeded::run($this->settings->randomState, function () use ($data, $objective, $fresh): NeuralModel {
            [$model, $settings, $context] = [$fresh(), $this->settings, FitContext::current()];
            [$samples, [$training, $heldOut]] = [$model->inputs($data), $this->split($data, $objective)];
            $validation = count($heldOut) === 0
                ? null
                : new MatrixBatches(
                    $data,
                    $samples,
                    $objective->labels,
                    $heldOut,
                    $settings->batchSize ?? self::BATCH_SIZE,
                );
            $config = new RunConfig(
                new MatrixBatches($data, $samples, $objective->labels, $training, $this->batchSize(count($training))),
                $validation,
                $settings->maxIter,
                new EarlyStopping($settings->nIterNoChange, $validation === null ? 'loss' : 'val_loss'),
                $settings->tol,
                $context?->nextCheckpoint(),
            );
            [$history] = $this->run($model, $objective, $config, count($training), $context);
            return $model->trained((int) $history->bestEpoch, null);
        });
    }

    /**
     * Trains for one epoch on all the rows.
     *
     * @template M of NeuralModel
     * @param Closure(): M $fresh makes the model to train, if there is none so far
     * @param ?M $copy of the model so far
     * @return M
     */
    public function partialFit(Dataset $data, Objective $objective, Closure $fresh, ?NeuralModel $copy): NeuralModel
    {
        $train = function () use ($data, $objective, $fresh, $copy): NeuralModel {
            [$model, $rows] = [$copy ?? $fresh(), count($data)];
            $batches = new MatrixBatches(
                $data,
                $model->inputs($data),
                $objective->labels,
                Tensor::arange($rows),
                $this->batchSize($rows),
            );
            [, $adam] = $this->run($model, $objective, new RunConfig($batches), $rows, null);
            return $model->trained(1, $adam);
        };
        /** @var M */
        return Seeded::run($this->settings->randomState, $train, $copy?->iterations() ?? 0);
    }

    /** @return array{History, Adam} */
    private function run(
        NeuralModel $model,
        Objective $objective,
        RunConfig $config,
        int $rows,
        ?FitContext $context,
    ): array {
        $adam = $model->optimizer($this->settings->learningRateInit, $this->penalty, $rows / $config->batches);
        $evaluator = new Evaluator($model->network(), new Criterion($objective->loss, isMeanOverRows: true));
        $report = static fn(History $history): mixed => $context?->epochSaved($history, $config->epochs);
        $loop = new TrainingLoop($evaluator, new OptimizerStep($adam), $config);
        try {
            return [$loop->run(afterSave: $report), $adam];
        } catch (NonFiniteException $error) {
            throw new NonFiniteException(
                Show::className($this->settings)
                    . ': the loss is no longer finite; lower learningRateInit, or scale the columns',
                previous: $error,
            );
        }
    }

    private function batchSize(int $rows): int
    {
        return $this->settings->batchSize ?? max(8, min(self::BATCH_SIZE, intdiv($rows, self::MIN_STEPS)));
    }

    /** @return array{Tensor, Tensor} the rows to train on, and those to validate on */
    private function split(Dataset $data, Objective $objective): array
    {
        $validates = $this->settings->earlyStopping ?? count($data) >= self::ENOUGH_TO_VALIDATE;
        $classes = $objective->labels->isFloatingPoint() ? null : $objective->labels;
        [$training, $heldOut] = Splitter::validation(
            $data,
            $validates ? $this->settings->validationFraction : 0.0,
            $classes,
        );
        return [$training->to(Engine::defaultDevice()), $heldOut->to(Engine::defaultDevice())];
    }
}
