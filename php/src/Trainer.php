<?php

declare(strict_types=1);

namespace Talario;

use Psr\Log\LoggerInterface;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Support\Check;
use Talario\Internal\Training\Captures;
use Talario\Internal\Training\Criterion;
use Talario\Internal\Training\DatasetBatches;
use Talario\Internal\Training\DatasetEncoder;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\ExtraParameters;
use Talario\Internal\Training\MetricSet;
use Talario\Internal\Training\OptimizerStep;
use Talario\Internal\Training\Reporter;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\TrainingLoop;
use Talario\NN\Module;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\Optimizer;
use Talario\Training\EarlyStopping;
use Talario\Training\History;

/** The usual training loop, with validation, early stopping and checkpoints. */
final class Trainer
{
    private Evaluator $evaluator;
    private OptimizerStep $step;
    private Reporter $reporter;

    /** The columns and classes of the first training set, which all later data is matched to. */
    private ?DatasetEncoder $encoder = null;

    /**
     * @param callable $loss takes a batch's outputs and labels, and returns its mean loss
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
        $this->evaluator = new Evaluator($model, new Criterion($loss(...)), new MetricSet($metrics));
        $this->step = new OptimizerStep($optimizer, $scheduler, $schedulerInterval, $clipGradNorm, $clipGradValue);
        $this->reporter = new Reporter($logger, $progress);
    }

    /**
     * Trains the model, and leaves it in evaluation mode.
     *
     * @param int $epochs the total, including those in the checkpoint
     * @param ?string $checkpoint a file that the run is saved to, and resumed from if it is there
     * @param ?int $checkpointEvery how many steps lie between saves, if not an epoch
     * @param ?callable(History): mixed $onEpoch called after each epoch; the run stops if it returns false
     * @throws Exception\FileException if the checkpoint is damaged, or is from another run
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
        Check::atLeast('fit', 1, ['batchSize' => $batchSize]);
        DatasetEncoder::expectLabelled($train, 'fit: the training set');
        $encoder = $this->encoder ?? new DatasetEncoder($train);
        $config = new RunConfig(
            new DatasetBatches($train, $encoder, $batchSize, $shuffle, $dropLast),
            $validation === null ? null : $this->batches($validation, $encoder, $batchSize, 'fit: the validation set'),
            $epochs,
            $earlyStopping,
            checkpoint: $checkpoint,
            checkpointEvery: $checkpointEvery,
        );
        $loop = new TrainingLoop($this->evaluator, $this->step, $config, $this->reporter);
        $this->encoder = $encoder;
        return $loop->run($onEpoch === null ? null : $onEpoch(...));
    }

    /**
     * The mean loss and each metric, in evaluation mode.
     *
     * @return array<string, float>
     */
    public function evaluate(Dataset $data, int $batchSize = 256): array
    {
        Check::atLeast('evaluate', 1, ['batchSize' => $batchSize]);
        return $this->evaluator->evaluate($this->batches($data, $this->encoder, $batchSize, 'evaluate: the dataset'));
    }

    /** The model's outputs for all the samples, in evaluation mode. */
    public function predict(Dataset|Tensor $samples, int $batchSize = 256): Tensor
    {
        $data = $samples instanceof Tensor ? Dataset::fromTensors($samples) : $samples;
        return $this->evaluator->predict($this->encoder?->samples($data) ?? $data, $batchSize);
    }

    /** A clone has its own copies of the model, the optimizer and the schedule. */
    public function __clone(): void
    {
        [$model, $criterion, $metrics] = [
            $this->evaluator->model,
            $this->evaluator->criterion,
            $this->evaluator->metrics,
        ];
        $copy = $model->deepCopy();
        $copies = array_combine(array_map(spl_object_id(...), $model->parameters()), $copy->parameters());
        $isTied = (new Captures($copies))->reach([$criterion->function, $metrics->functions]);
        if ($isTied || ExtraParameters::of($this->step->optimizer, $model) !== null) {
            throw new ArgumentException(
                'Trainer: a clone would share parameters that the loss or a metric holds; make a new trainer for a copy of the model',
            );
        }
        $this->evaluator = new Evaluator($copy, $criterion, $metrics);
        [$this->step, $this->reporter] = [$this->step->cloneFor($copies), clone $this->reporter];
    }

    /** The batches of a dataset to evaluate on. */
    private function batches(Dataset $data, ?DatasetEncoder $encoder, int $batchSize, string $subject): DatasetBatches
    {
        DatasetEncoder::expectLabelled($data, $subject);
        $batches = new DatasetBatches($data, $encoder ?? new DatasetEncoder($data), $batchSize);
        if ($data->source() instanceof FrameSource && $encoder?->classes === null && $data->classes() !== null) {
            // Without a training set, the table numbers its own classes. That is right only if it has them all.
            $outputs = $this->evaluator->predict($encoder?->samples($data->head(1)) ?? $data->head(1), 1);
            [$found, $wanted] = [count($data->classes() ?? []), max(2, $outputs->numel())];
            if ($found !== $wanted) {
                throw new ArgumentException(
                    "{$subject} has {$found} classes and the model has {$wanted}, and the trainer has not seen how they"
                    . ' were numbered; pass $data->materialize($classes) with the classes of the training set',
                );
            }
        }
        return $batches;
    }
}
