<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Engine;
use Talario\NN;
use Talario\Optim\AdamW;
use Talario\Optim\LRScheduler\OneCycleLR;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Training\EarlyStopping;

/**
 * A run of 3 epochs of 4 steps, with all that a checkpoint has to hold. fixtures/checkpoint-1.safetensors is its
 * step 6, so it must stay as it is.
 */
final class ResumableRun
{
    public readonly NN\Module $model;
    public int $steps = 0;
    private readonly AdamW $optimizer;
    private readonly OneCycleLR $schedule;

    public function __construct(int $seed = 7, int $width = 4, float $weightDecay = 0.01, int $totalSteps = 12)
    {
        Engine::manualSeed($seed);
        $this->model = new NN\Sequential(
            new NN\Linear(3, $width, bias: false),
            new NN\BatchNorm1d($width),
            new NN\Tanh(),
            new NN\Dropout(0.25),
            new NN\Linear($width, 2),
        );
        $this->optimizer = new AdamW($this->model->parameters(), weightDecay: $weightDecay);
        $this->schedule = new OneCycleLR($this->optimizer, 0.1, $totalSteps);
    }

    public static function data(int $first, int $count): Dataset
    {
        $rows = array_map(
            static fn(int $i) => [($i % 7) / 4, ($i % 5) / 2, ($i % 3) - 1.0],
            range($first, $first + $count - 1),
        );
        $samples = Tensor::from($rows);
        return Dataset::fromTensors($samples, $samples->narrow(1, 0, 2)->argmax(1));
    }

    /**
     * Returns the history and the weights.
     *
     * @param ?callable $onStep is given the count of steps taken here, and may return a term of the loss
     */
    public function fit(?callable $onStep = null, mixed ...$arguments): array
    {
        $loss = function (Tensor $outputs, Tensor $labels) use ($onStep): Tensor {
            $this->steps += (int) $this->model->training();
            $extra = $this->model->training() && $onStep !== null ? $onStep($this->steps) : null;
            return NN\Functional::crossEntropy($outputs, $labels)->add($extra ?? 0);
        };
        $trainer = new Trainer(
            $this->model,
            $this->optimizer,
            $loss,
            ['accuracy'],
            $this->schedule,
            clipGradNorm: 0.5,
            progress: false,
        );
        $history = $trainer->fit(
            ...$arguments
            + [
                'train' => self::data(0, 19),
                'epochs' => 3,
                'batchSize' => 5,
                'validation' => self::data(19, 6),
                // No later epoch improves by so much, so the weights that are kept come from before any interruption.
                'earlyStopping' => new EarlyStopping(minDelta: 9),
                'onEpoch' => function () use (&$last): void {
                    $last = $this->weights();
                },
            ],
        );
        return ['history' => $history->epochs, 'last' => $last, 'best' => $this->weights()];
    }

    public function weights(): array
    {
        return array_map(static fn(Tensor $tensor) => $tensor->toArray(), $this->model->stateDict());
    }
}
