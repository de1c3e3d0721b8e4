<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Talario\Data\DataLoader;
use Talario\Dataset;
use Talario\Internal\Support\Check;
use Talario\Internal\Training\BatchSource;
use Talario\Internal\Training\Criterion;
use Talario\Internal\Training\Distributed\Team;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\OptimizerStep;
use Talario\Internal\Training\Reporter;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\TrainingLoop;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Optim\AdamW;
use Talario\Optim\LRScheduler\LinearLR;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Training\History;

/**
 * The recipe of every `fineTune()`: cross-entropy, AdamW, gradient clipping and a rate that falls to 0.
 *
 * @internal
 */
final class FineTuning
{
    /** The least learning rate of a new head, which starts from random weights. */
    private const HEAD_RATE = 2e-3;

    private const MAX_GRADIENT_NORM = 1.0;

    private readonly Team $team;

    /** Under a launcher, the new weights that are drawn after this are the same on every process. */
    public function __construct(
        int $rows,
        private readonly int $epochs,
        private readonly int $batchSize,
        private readonly float $lr,
        private readonly bool $freezesBody = false,
        private readonly ?int $shards = null,
    ) {
        Check::atLeast('fineTune', 1, [
            'epochs' => $epochs,
            'batchSize' => $batchSize,
            'the rows' => $rows,
            'shards' => $shards ?? 1,
        ]);
        Check::atLeast('fineTune', 0, ['lr' => $lr]);
        $this->team = Team::of(null);
        $this->team->shareGenerator();
    }

    /** @param array<array-key, string|Closure> $metrics as `Trainer` takes them */
    public function run(
        ClassificationModel $model,
        Dataset|DataLoader $train,
        Dataset|DataLoader|null $validation,
        array $metrics,
        bool $isHeadNew,
    ): History {
        $model->freezeBody($this->freezesBody);
        $body = $model->body()->parameters();
        $rest = array_filter($model->parameters(), static fn(Tensor $one): bool => !in_array($one, $body, true));
        $head = ['params' => array_values($rest), 'lr' => $isHeadNew ? max($this->lr, self::HEAD_RATE) : $this->lr];
        $optimizer = new AdamW($this->freezesBody ? [$head] : [$head, ['params' => $body]], lr: $this->lr);
        // A loader counts batches, and has its own size for them.
        $batching = $train instanceof DataLoader ? [] : ['batchSize' => $this->batchSize];
        $schedule = $this->schedule($optimizer, (int) ceil(count($train) / ($batching['batchSize'] ?? 1)));
        $trainer = new Trainer(
            $model,
            $optimizer,
            F::crossEntropy(...),
            $metrics,
            $schedule,
            'step',
            clipGradNorm: self::MAX_GRADIENT_NORM,
        );
        try {
            return $trainer->fit($train, $this->epochs, ...$batching, validation: $validation, shards: $this->shards);
        } finally {
            $model->zeroGrad();
        }
    }

    /** Trains all of a model's parameters, on batches that are no `Dataset`. */
    public function adapt(
        Module $model,
        BatchSource $train,
        ?BatchSource $validation,
        ?string $checkpoint,
        ?int $checkpointEvery,
    ): History {
        $optimizer = new AdamW($model->parameters(), lr: $this->lr);
        $loop = new TrainingLoop(
            new Evaluator($model, new Criterion(F::crossEntropy(...))),
            new OptimizerStep($optimizer, $this->schedule($optimizer, count($train)), 'step', self::MAX_GRADIENT_NORM),
            new RunConfig(
                $train,
                $validation,
                $this->epochs,
                checkpoint: $checkpoint,
                checkpointEvery: $checkpointEvery,
                team: $this->team,
                shards: $this->shards,
            ),
            new Reporter(null, showsProgress: true),
        );
        $history = $loop->run();
        $model->zeroGrad();
        return $history;
    }

    private function schedule(AdamW $optimizer, int $batches): LinearLR
    {
        $steps = (int) min($this->epochs * $batches, Check::MAX_SIZE);
        return new LinearLR($optimizer, startFactor: 1.0, endFactor: 0.0, totalIters: $steps);
    }
}
