<?php

/**
 * Trains a classifier on Fashion-MNIST. `cargo xtask demo` runs this.
 *
 *     fashion-mnist.php [--model=mlp|cnn] [--device=NAME] [--epochs=N] [--threads=N] [--precision=fast] [--data=FOLDER]
 *
 * The two Internal classes may change in any release. In your own program, `Trainer` draws the bar, and
 * `talario doctor` says why there is no GPU.
 */

declare(strict_types=1);

namespace Talario\Examples;

use Talario\Dataset;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Progress;
use Talario\NN\Conv2d;
use Talario\NN\Flatten;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\MaxPool2d;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Optim\Adam;
use Talario\Optim\Optimizer;
use Talario\Precision;
use Talario\TalarioException;
use Talario\Tensor;

const BATCH_SIZE = 128;

function model(string $name): Module
{
    return match ($name) {
        'mlp' => new Sequential(
            new Flatten(),
            new Linear(784, 256),
            new ReLU(),
            new Linear(256, 128),
            new ReLU(),
            new Linear(128, 10),
        ),
        'cnn' => new Sequential(
            new Conv2d(1, 32, 3, padding: 1),
            new ReLU(),
            new MaxPool2d(2),
            new Conv2d(32, 64, 3, padding: 1),
            new ReLU(),
            new MaxPool2d(2),
            new Flatten(),
            new Linear(3136, 128),
            new ReLU(),
            new Linear(128, 10),
        ),
        default => throw new ArgumentException("there is no model '{$name}'; use mlp or cnn"),
    };
}

function load(string $folder, string $split): Dataset
{
    $path = static fn(string $name): string => "{$folder}/{$name}" . (is_file("{$folder}/{$name}") ? '' : '.gz');
    return Dataset::fromIdx($path("{$split}-images-idx3-ubyte"), $path("{$split}-labels-idx1-ubyte"));
}

function logits(Module $model, Tensor $images): Tensor
{
    /** @var Tensor */
    return $model($images->unsqueeze(1)->to(DType::Float32)->div(255));
}

/** Returns the mean loss. */
function trainEpoch(Module $model, Optimizer $optimizer, Dataset $train, string $title): float
{
    [$total, $seen, $start] = [Tensor::zeros([]), 0, microtime(true)];
    foreach ($train->batches(BATCH_SIZE, shuffle: true) as $step => [$images, $labels]) {
        assert($labels !== null, 'load() reads the labels');
        $optimizer->zeroGrad();
        $loss = F::crossEntropy(logits($model, $images), $labels);
        $loss->backward();
        $total->add_($loss->detach(), alpha: count($images));
        $optimizer->step();

        $seen += count($images);
        // Reading a number waits for the GPU, so the bar is not drawn on every step.
        if (($step % 16) !== 0) {
            continue;
        }
        $rate = number_format($seen / (microtime(true) - $start));
        Progress::show($title, $seen, count($train), sprintf('loss %.4f, %s samples/s', $total->item() / $seen, $rate));
    }
    Progress::clear();
    return $total->item() / $seen;
}

function accuracy(Module $model, Dataset $test): float
{
    $correct = 0;
    foreach ($test->batches(500) as [$images, $labels]) {
        assert($labels !== null, 'load() reads the labels');
        $correct += Engine::noGrad(static fn(): Tensor => logits($model, $images))
            ->argmax(1)
            ->eq($labels)
            ->sum()
            ->item();
    }
    return $correct / count($test);
}

function describeDevice(): string
{
    $id = Engine::defaultDevice();
    $device = array_column(Engine::devices(), null, 'id')[$id];
    $notes = $id === 'cpu' ? ['threads: ' . Engine::threads()] : [];
    if ($id === 'cpu' && Native::whyNoGpu() !== null) {
        $notes[] = 'no GPU: ' . (string) Native::whyNoGpu();
    }
    if (!$device['exact']) {
        $notes[] = 'its arithmetic is not exact';
    }
    return implode(', ', [$id, $device['name'], ...$notes]);
}

/** @param array<string, string> $options */
function main(array $options): void
{
    if (array_key_exists('device', $options)) {
        Engine::setDefaultDevice($options['device']);
    }
    if (array_key_exists('threads', $options)) {
        Engine::setThreads((int) $options['threads']);
    }
    Engine::setPrecision(Precision::from($options['precision'] ?? 'exact'));
    Engine::manualSeed(42);
    $name = $options['model'] ?? 'mlp';
    $model = model($name);
    $epochs = (int) ($options['epochs'] ?? ($name === 'cnn' ? 2 : 5));
    $folder = $options['data'] ?? '/usr/share/datasets/fashion-mnist';
    [$train, $test] = [load($folder, 'train'), load($folder, 't10k')];
    $size = array_sum(array_map(static fn(Tensor $parameter): int => $parameter->numel(), $model->parameters()));
    printf("Device: %s\nModel: %s, %s parameters\n", describeDevice(), $name, number_format($size));

    $optimizer = new Adam($model->parameters(), lr: 1e-3);
    for ($epoch = 1; $epoch <= $epochs; $epoch++) {
        [$title, $start] = ["Epoch {$epoch}/{$epochs}", microtime(true)];
        $loss = trainEpoch($model->train(), $optimizer, $train, $title);
        $rate = number_format(count($train) / (microtime(true) - $start));
        printf(
            "%s: loss %.4f, %s samples/s, test accuracy %.4f\n",
            $title,
            $loss,
            $rate,
            accuracy($model->eval(), $test),
        );
    }
    $weights = array_map(static fn(Tensor $parameter): string => $parameter->toBytes(), $model->parameters());
    printf("Weights: sha256 %s\n", hash('sha256', implode('', $weights)));
}

try {
    /** @var array<string, string> $options */
    $options = getopt('', ['model:', 'device:', 'epochs:', 'threads:', 'precision:', 'data:']);
    main($options);
} catch (TalarioException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
