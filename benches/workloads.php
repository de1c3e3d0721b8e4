<?php

/** The benchmark's workloads, as a user would write them. `peer.py` has the same ones in PyTorch. */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Talario\Engine;
use Talario\NN\Conv2d;
use Talario\NN\Flatten;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\MaxPool2d;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Optim\Adam;
use Talario\Tensor;
use ValueError;

/** One step of a workload, on a new model. */
function workload(string $name): Closure
{
    return match ($name) {
        'tabular' => training(mlp(32, 64, 64, 2), [32, 32], 2),
        'mlp' => training(mlp(784, 256, 128, 10), [128, 784], 10),
        'cnn' => training(cnn(), [128, 1, 28, 28], 10),
        'wide' => training(mlp(4096, 4096, 4096, 1000), [2048, 4096], 1000),
        'gemm1024' => gemm(1024),
        'gemm4096' => gemm(4096),
        default => throw new ValueError("there is no workload '{$name}'"),
    };
}

function mlp(int $inputs, int $first, int $second, int $classes): Module
{
    return new Sequential(
        new Linear($inputs, $first),
        new ReLU(),
        new Linear($first, $second),
        new ReLU(),
        new Linear($second, $classes),
    );
}

function cnn(): Module
{
    $block = static fn(int $from, int $to): Module => new Sequential(
        new Conv2d($from, $to, 3, padding: 1),
        new ReLU(),
        new MaxPool2d(2),
    );
    return new Sequential(
        $block(1, 32),
        $block(32, 64),
        new Flatten(),
        new Linear(3136, 128),
        new ReLU(),
        new Linear(128, 10),
    );
}

/** @param non-empty-list<int> $batch */
function training(Module $model, array $batch, int $classes): Closure
{
    [$samples, $labels] = [Tensor::randn($batch), Tensor::randint($classes, [$batch[0]])];
    $optimizer = new Adam($model->parameters());
    return static function () use ($model, $samples, $labels, $optimizer): void {
        $optimizer->zeroGrad();
        /** @var Tensor $logits */
        $logits = $model($samples);
        F::crossEntropy($logits, $labels)->backward();
        $optimizer->step();
    };
}

function gemm(int $size): Closure
{
    [$a, $b] = [Tensor::randn([$size, $size]), Tensor::randn([$size, $size])];
    return static function () use ($a, $b): Tensor {
        // A product that nothing holds when the work starts would never be computed.
        $product = $a->matmul($b);
        Engine::synchronize();
        return $product;
    };
}
