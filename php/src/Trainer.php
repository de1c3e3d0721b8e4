<?php

declare(strict_types=1);

namespace Talario;

use ArrayAccess;
use Psr\Log\LoggerInterface;
use Talario\Data\DataLoader;
use Talario\Distributed\World;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Training\Captures;
use Talario\Internal\Training\Criterion;
use Talario\Internal\Training\Distributed\Team;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\ExtraParameters;
use Talario\Internal\Training\MetricSet;
use Talario\Internal\Training\OptimizerStep;
use Talario\Internal\Training\Reporter;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\TrainerData;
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
    private TrainerData $data;

    /**
     * @param callable $loss takes a batch's outputs and labels, and returns its mean loss. Without labels, it takes only
     *     the outputs.
     * @param array<array-key, string|callable> $metrics 'accuracy', 'mae', 'mse', 'rmse' or 'r2'; or, under a name, a
     *     function from all the outputs and labels to a number
     * @param string $schedulerInterval 'step', 'epoch', or 'auto': each step for `OneCycleLR`, and else each epoch
     * @param bool $progress whether to draw a bar, and a line for each epoch, if standard error is a terminal
     * @param ?World $world the processes that share `fit()`; by default those of a launcher, if there is one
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
        private readonly ?World $world = null,
    ) {
        $ids = static fn(array $tensors): array => array_map(spl_object_id(...), $tensors);
        if (array_intersect($ids($model->parameters()), $ids($optimizer->parameters())) === []) {
            throw new ArgumentException("Trainer: the optimizer has none of the model's parameters");
        }
        $this->evaluator = new Evaluator($model, new Criterion($loss(...)), new MetricSet($metrics));
        $this->step = new OptimizerStep($optimizer, $scheduler, $schedulerInterval, $clipGradNorm, $clipGradValue);
        $this->reporter = new Reporter($logger, $progress);
        $this->data = new TrainerData();
    }

    /**
     * Trains the model, and leaves it in evaluation mode.
     *
     * @param Dataset|ArrayAccess<int, mixed>|iterable<mixed> $train a `DataLoader`, or what one takes
     * @param Dataset|ArrayAccess<int, mixed>|iterable<mixed>|null $validation
     * @param int $epochs the total, including those in the checkpoint
     * @param ?string $checkpoint a file that the run is saved to, and resumed from if it is there
     * @param ?int $checkpointEvery how many steps lie between saves, if not an epoch
     * @param ?callable(History): mixed $onEpoch called after each epoch; the run stops if it returns false
     * @param ?int $shards how many parts a batch is cut into, which fixes the result for any number of processes. By
     *     default it is as in the checkpoint; or else up to 8 in a world, and 1 without.
     * @throws Exception\FileException if the checkpoint is damaged, or is from another run
     * @throws Exception\NonFiniteException if a loss or a weight becomes NaN or infinite
     */
    public function fit(
        Dataset|ArrayAccess|iterable $train,
        int $epochs = 1,
        int $batchSize = 32,
        Dataset|ArrayAccess|iterable|null $validation = null,
        bool $shuffle = true,
        bool $dropLast = false,
        ?EarlyStopping $earlyStopping = null,
        ?string $checkpoint = null,
        ?int $checkpointEvery = null,
        ?callable $onEpoch = null,
        ?int $shards = null,
    ): History {
        Check::atLeast('fit', 1, ['batchSize' => $batchSize]);
        if ($train instanceof DataLoader) {
            if ([$batchSize, $shuffle, $dropLast] !== [32, true, false]) {
                throw new ArgumentException('fit: a DataLoader has its own batchSize, shuffle and dropLast');
            }
            $batchSize = (int) ($train->batcher()->settings()['batchSize'] ?? $batchSize);
        }
        // A fit that is refused must not leave its columns and classes behind.
        $data = clone $this->data;
        $config = new RunConfig(
            $data->training($this->evaluator, $train, $batchSize, $shuffle, $dropLast),
            $validation === null
                ? null
                : $data->batches($this->evaluator, $validation, 'fit: the validation set', $batchSize),
            $epochs,
            $earlyStopping,
            checkpoint: $checkpoint,
            checkpointEvery: $checkpointEvery,
            team: Team::of($this->world),
            shards: $shards,
        );
        $loop = new TrainingLoop($this->evaluator, $this->step, $config, $this->reporter);
        $this->data = $data;
        return $loop->run($onEpoch === null ? null : $onEpoch(...));
    }

    /**
     * The mean loss and each metric, in evaluation mode.
     *
     * @param Dataset|ArrayAccess<int, mixed>|iterable<mixed> $data
     * @return array<string, float>
     */
    public function evaluate(Dataset|ArrayAccess|iterable $data, int $batchSize = 256): array
    {
        Check::atLeast('evaluate', 1, ['batchSize' => $batchSize]);
        self::expectOneBatchSize('evaluate', $data, $batchSize);
        return $this->evaluator->evaluate($this->data->batches(
            $this->evaluator,
            $data,
            'evaluate: the dataset',
            $batchSize,
        ));
    }

    /**
     * The model's outputs for all the samples, in evaluation mode.
     *
     * @param Dataset|Tensor|ArrayAccess<int, mixed>|iterable<mixed> $samples
     */
    public function predict(Dataset|Tensor|ArrayAccess|iterable $samples, int $batchSize = 256): Tensor
    {
        self::expectOneBatchSize('predict', $samples, $batchSize);
        return $this->evaluator->predict($this->data->samples($this->evaluator, $samples, $batchSize));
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

    private static function expectOneBatchSize(string $method, mixed $data, int $batchSize): void
    {
        if ($data instanceof DataLoader && $batchSize !== 256 && $batchSize !== $data->batchSize) {
            throw new ArgumentException("{$method}: a DataLoader has its own batchSize");
        }
    }
}
