<?php

/**
 * Trains an LSTM to forecast the next six hours of a made-up hourly load, and compares it with two naive forecasts.
 *
 *     lstm-forecast.php [--epochs=N] [--device=NAME]
 */

declare(strict_types=1);

namespace Talario\Examples\LstmForecast;

use Talario\Dataset;
use Talario\Engine;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\LSTM;
use Talario\NN\Module;
use Talario\Optim\Adam;
use Talario\TalarioException;
use Talario\Tensor;

const DAY = 24;

const HISTORY = 36;

const HORIZON = 6;

final class Forecaster extends Module
{
    public function __construct(
        private LSTM $lstm = new LSTM(1, 32, batchFirst: true),
        private Linear $head = new Linear(32, HORIZON),
    ) {}

    /** From shape [batch, HISTORY] to [batch, HORIZON]. */
    public function forward(Tensor $history): Tensor
    {
        [$states] = $this->lstm->forward($history->unsqueeze(-1));
        return $this->head->forward($states->select(1, -1));
    }
}

/** A daily cycle whose size swells and fades, on a weekly one, with noise. */
function load(int $hours): Tensor
{
    $wave = static fn(float $period): Tensor => Tensor::arange($hours)->mul((2 * M_PI) / $period)->sin();
    $daily = $wave(DAY)->add($wave(DAY / 2), alpha: 0.4)->mul($wave(4.3 * DAY)->mul(0.4)->add(1));
    return $daily->add($wave(7 * DAY), alpha: 0.6)->add(Tensor::randn([$hours]), alpha: 0.1);
}

/** @return list<Tensor> every stretch of history in a series, and what followed each */
function windows(Tensor $series): array
{
    $span = HISTORY + HORIZON;
    $hours = Tensor::arange(count($series) - $span + 1)->unsqueeze(1)->add(Tensor::arange($span));
    return $series->indexSelect(0, $hours->flatten())->view([-1, $span])->split([HISTORY, HORIZON], 1);
}

function train(Forecaster $model, Dataset $windows, int $epochs): void
{
    $optimizer = new Adam($model->parameters(), lr: 1e-2);
    for ($epoch = 1; $epoch <= $epochs; $epoch++) {
        $total = Tensor::zeros([]);
        foreach ($windows->batches(64, shuffle: true) as [$history, $future]) {
            assert($future !== null, 'the dataset has labels');
            $optimizer->zeroGrad();
            $loss = F::mseLoss($model->forward($history), $future);
            $loss->backward();
            $total->add_($loss->detach(), alpha: count($history));
            $optimizer->step();
        }
        printf("Epoch %d: loss %.4f\n", $epoch, $total->div(count($windows))->item());
        $optimizer->lr *= 0.85;
    }
}

/** @param array<string, string> $options */
function main(array $options): void
{
    Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
    Engine::manualSeed(42);
    // Split by time, so that no hour of the test is in any training window.
    [$earlier, $later] = load(150 * DAY)->split([120 * DAY, 30 * DAY]);

    $model = new Forecaster();
    echo "{$model}\n";
    [$history, $future] = windows($earlier);
    train($model, Dataset::fromTensors($history, $future), (int) ($options['epochs'] ?? 12));

    [$history, $future] = windows($later);
    $forecasts = [
        'the last hour' => $history->narrow(1, HISTORY - 1, 1),
        'the day before' => $history->narrow(1, HISTORY - DAY, HORIZON),
        'the LSTM' => Engine::noGrad(static fn(): Tensor => $model->eval()->forward($history)),
    ];
    echo "\nMean absolute error on the last 30 days\n";
    foreach ($forecasts as $name => $forecast) {
        printf("  %-15s %.3f\n", $name, $forecast->sub($future)->abs()->mean()->item());
    }
}

try {
    /** @var array<string, string> $options */
    $options = getopt('', ['epochs:', 'device:']);
    main($options);
} catch (TalarioException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
