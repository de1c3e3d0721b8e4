<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\IndexException;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\Optim\Adam;
use Talario\Optim\SGD;
use Talario\Tensor;

final class OptimizerTest extends TestCase
{
    /** The expected values are from PyTorch 2.10, after three steps on the sum of `x ** 3`. */
    public function testTheyFollowPyTorch(): void
    {
        $cases = [
            [
                static fn($x) => new SGD([$x], lr: 0.05, momentum: 0.9, dampening: 0.25, weightDecay: 0.1),
                [0.375_449_15, -0.690_036_1],
            ],
            [static fn($x) => new Adam([$x, $x], lr: 0.05), [0.850_743_83, -0.650_107_4]],
        ];
        foreach ($cases as [$make, $expected]) {
            $x = Tensor::from([1.0, -0.5], requiresGrad: true);
            $optimizer = $make($x);
            for ($step = 0; $step < 3; $step++) {
                $optimizer->zeroGrad();
                ($x ** 3)->sum()->backward();
                $optimizer->step();
            }
            self::assertEqualsWithDelta($expected, $x->toArray(), 1e-6);
        }
    }

    public function testAFrozenParameterStaysAsItIs(): void
    {
        $model = new Linear(2, 1);
        $before = [$model->weight->toArray(), $model->bias->item() - 0.5];
        $model->weight->requiresGrad_(false);
        $model(Tensor::ones([2]))->backward();
        (new SGD($model->parameters(), lr: 0.5))->step();
        self::assertEqualsWithDelta($before, [$model->weight->toArray(), $model->bias->item()], 1e-7);
    }

    public function testABatchWithABadLabelLeavesNoTrace(): void
    {
        $train = static function (array $labels): string {
            Engine::manualSeed(1);
            $model = new Linear(2, 3);
            $optimizer = new Adam($model->parameters());
            foreach ($labels as $label) {
                $optimizer->zeroGrad();
                F::crossEntropy($model(Tensor::ones([1, 2])), Tensor::from([$label]))->backward();
                $label < 3
                    ? $optimizer->step()
                    : self::assertThrows(
                        IndexException::class,
                        'label 7 is out of range for 3 classes',
                        $optimizer->step(...),
                    );
            }
            return $model->weight->toBytes();
        };
        self::assertSame($train([0, 1]), $train([0, 7, 1]));
    }

    public function testBadSettingsAreRefusedAtOnce(): void
    {
        $x = Tensor::ones([1], requiresGrad: true);
        self::assertThrows(ArgumentException::class, 'no parameters', static fn() => new Adam([]));
        self::assertThrows(
            ArgumentException::class,
            'not Talario\NN\Linear',
            static fn() => new Adam([new Linear(1, 1)]),
        );
        self::assertThrows(AutogradException::class, 'must be a leaf', static fn() => new Adam([$x * 2]));
        self::assertThrows(
            ArgumentException::class,
            'lr must be 0 or more and finite, not NAN',
            static fn() => new SGD([$x], lr: NAN),
        );
        self::assertThrows(ArgumentException::class, 'not [0.9,1]', static fn() => new Adam([$x], betas: [0.9, 1]));
        self::assertThrows(
            ArgumentException::class,
            'nesterov needs a momentum',
            static fn() => new SGD([$x], nesterov: true),
        );
    }
}
