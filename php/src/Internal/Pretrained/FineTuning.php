<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Talario\Dataset;
use Talario\Internal\Support\Check;
use Talario\NN\Functional as F;
use Talario\Optim\AdamW;
use Talario\Optim\LRScheduler\LinearLR;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Training\History;

/**
 * The recipe of every `fineTune()`: a `Trainer` with AdamW, gradient clipping and a rate that falls to 0.
 *
 * @internal
 */
final class FineTuning
{
    /** The least learning rate of a new head, which starts from random weights. */
    private const HEAD_RATE = 2e-3;

    public function __construct(
        int $rows,
        private readonly int $epochs,
        private readonly int $batchSize,
        private readonly float $lr,
        private readonly bool $freezesBody,
    ) {
        Check::atLeast('fineTune', 1, ['epochs' => $epochs, 'batchSize' => $batchSize, 'the rows' => $rows]);
        Check::atLeast('fineTune', 0, ['lr' => $lr]);
    }

    /** @param array<array-key, string|Closure> $metrics as `Trainer` takes them */
    public function run(
        ClassificationModel $model,
        Dataset $train,
        ?Dataset $validation,
        array $metrics,
        bool $isHeadNew,
    ): History {
        $model->freezeBody($this->freezesBody);
        $body = $model->body()->parameters();
        $rest = array_filter($model->parameters(), static fn(Tensor $one): bool => !in_array($one, $body, true));
        $head = ['params' => array_values($rest), 'lr' => $isHeadNew ? max($this->lr, self::HEAD_RATE) : $this->lr];
        $optimizer = new AdamW($this->freezesBody ? [$head] : [$head, ['params' => $body]], lr: $this->lr);
        $steps = (int) min($this->epochs * ceil(count($train) / $this->batchSize), Check::MAX_SIZE);
        $schedule = new LinearLR($optimizer, startFactor: 1.0, endFactor: 0.0, totalIters: $steps);
        $trainer = new Trainer(
            $model,
            $optimizer,
            F::crossEntropy(...),
            $metrics,
            $schedule,
            'step',
            clipGradNorm: 1.0,
        );
        try {
            return $trainer->fit($train, $this->epochs, $this->batchSize, $validation);
        } finally {
            $model->zeroGrad();
        }
    }
}
