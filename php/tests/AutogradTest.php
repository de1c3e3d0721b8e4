<?php

declare(strict_types=1);

namespace Talario\Tests;

use Fiber;
use FiberError;
use RuntimeException;
use stdClass;
use Talario\Autograd;
use Talario\Autograd\Context;
use Talario\Autograd\CustomFunction;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\ShapeException;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\NN\MultiheadAttention;
use Talario\Tensor;
use WeakReference;

/** `Autograd`, and second derivatives of custom functions. The ops' own are tested in Rust. */
final class AutogradTest extends TestCase
{
    public function testGradKeepsTheKeysOfItsInputsAndChangesNoGradient(): void
    {
        [$a, $b, $unused] = [self::leaf(2), self::leaf(3), self::leaf(4)];
        $found = Autograd::grad(
            [$a * $b, $a->square()],
            ['a' => $a, 'b' => $b, 'unused' => $unused],
            [Tensor::from([10.0]), null],
            allowUnused: true,
        );
        self::assertSame(
            ['a' => 34.0, 'b' => 20.0, 'unused' => null],
            array_map(static fn($own) => $own?->item(), $found),
        );
        self::assertSame([null, null, false], [$a->grad(), $b->grad(), $found['a']->requiresGrad()]);
    }

    public function testGradNamesWhatIsWrong(): void
    {
        [$x, $wide] = [self::leaf(2), Tensor::ones([2], requiresGrad: true)];
        $cases = [
            'no output was computed from input 1' => [AutogradException::class, [$x * 2, [$x, $wide]]],
            'input 0 does not require a gradient' => [AutogradException::class, [$x * 2, $x->detach()]],
            'without createGraph' => [AutogradException::class, [Autograd::grad($x * $x, $x), $x]],
            'is not one number' => [AutogradException::class, [$wide * 2, $wide]],
            'the gradient has shape [1]' => [ShapeException::class, [$wide * 2, $wide, $x]],
            '2 gradients for 1 tensors' => [ArgumentException::class, [$x * 2, $x, [$x, $x]]],
            'inputs must hold tensors, not int' => [ArgumentException::class, [$x * 2, [1]]],
            'there are no inputs' => [ArgumentException::class, [$x * 2, []]],
            'there is no tensor' => [ArgumentException::class, [[], $x]],
            'onlyInputs' => [ArgumentException::class, [$x * 2, $x, 'onlyInputs' => false]],
        ];
        foreach ($cases as $message => [$class, $arguments]) {
            self::assertThrows($class, $message, static fn() => Autograd::grad(...$arguments));
        }
        self::assertTrue(Engine::isGradEnabled());
    }

    public function testBackwardCanCreateAGraph(): void
    {
        $x = self::leaf(3);
        ($x ** 3)->backward(createGraph: true);
        self::assertSame([27.0, 18.0], [$x->grad()->item(), Autograd::grad($x->grad(), $x)[0]->item()]);
    }

    public function testASparseEmbeddingHasASecondDerivative(): void
    {
        $table = Tensor::from([[1.0], [2.0], [3.0]], requiresGrad: true);
        $rows = F::embedding(Tensor::from([2, 0, 2, 1]), $table, paddingIdx: 1, sparse: true);
        [$slope] = Autograd::grad(($rows ** 3)->sum(), $table, createGraph: true);
        $slope->sum()->backward();
        self::assertSame([[6.0], [0.0], [36.0]], $table->grad()->toArray());
    }

    public function testACustomFunctionIsDifferentiatedThroughItsArgumentsAndResults(): void
    {
        $function = new class extends CustomFunction {
            public static function forward(Context $ctx, Tensor $x): array
            {
                $square = $x * $x;
                $ctx->saveForBackward($x, $square, $x->gt(0));
                return [$square * $square, $square];
            }

            public static function backward(Context $ctx, Tensor $ofFourth, Tensor $ofSquare): Tensor
            {
                [$x, $square, $isPositive] = $ctx->savedTensors();
                return (($ofFourth * 4 * $x * $square) + ($ofSquare * 2 * $x)) * $isPositive;
            }
        };
        $x = self::leaf(3);
        [$y] = $function::apply($x);
        foreach ([108.0, 108.0, 72.0, 24.0] as $expected) {
            [$y] = Autograd::grad($y, $x, createGraph: true);
            self::assertSame($expected, $y->item());
        }
    }

    public function testACustomFunctionThatLeavesTheTapeRefusesASecondDerivative(): void
    {
        $function = new class extends CustomFunction {
            public static function forward(Context $ctx, Tensor $x, bool $onHost): Tensor
            {
                $ctx->onHost = $onHost;
                $ctx->saveForBackward($x * 2);
                return $x * $x;
            }

            public static function backward(Context $ctx, Tensor $gradient): array
            {
                $slope = $gradient * $ctx->savedTensors()[0];
                return [$ctx->onHost ? Tensor::from($slope->toArray()) : $slope, null];
            }
        };
        foreach (['saved tensor 0 is neither' => false, 'its backward returned' => true] as $reason => $onHost) {
            $x = self::leaf(3);
            [$slope] = Autograd::grad($function::apply($x, $onHost), $x, createGraph: true);
            self::assertSame(6.0, $slope->item());
            $message = "has no second derivative: {$reason}";
            self::assertThrows(AutogradException::class, $message, static fn() => Autograd::grad($slope + $x, $x));
        }
    }

    public function testACheckpointChangesNoBitAndCountsEachBatchOnce(): void
    {
        $train = static function (callable $call): array {
            Engine::manualSeed(3);
            $first = new NN\Sequential(
                new NN\Linear(8, 8),
                new NN\BatchNorm1d(9),
                new NN\Dropout(),
                new NN\BatchNorm1d(9, momentum: null),
            );
            $model = new NN\Sequential($first, new NN\TransformerEncoderLayer(8, 2, 16, batchFirst: true));
            $optimizer = new \Talario\Optim\Adam($model->parameters());
            for ($step = 0; $step < 3; $step++) {
                $optimizer->zeroGrad();
                $call($model[1], $call($model[0], Tensor::randn([4, 9, 8])), isCausal: true)
                    ->square()
                    ->mean()
                    ->backward();
                $optimizer->step();
            }
            return [
                array_map(static fn(Tensor $own) => $own->toBytes(), $model->stateDict()),
                Tensor::rand([])->item(),
            ];
        };
        self::assertSame(
            $train(static fn($module, ...$arguments) => $module(...$arguments)),
            $train(Autograd::checkpoint(...)),
        );
    }

    public function testACheckpointTakesAndReturnsAnyValues(): void
    {
        [$x, $y, $runs] = [self::leaf(2), self::leaf(3), 0];
        $function = static function (array $list, Tensor $x, int $power) use (&$runs): array {
            $runs++;
            return ['product' => $list[0] * ($x ** $power), 'note' => 'kept'];
        };
        $result = Autograd::checkpoint($function, [$y], power: 3, x: $x);
        $found = Autograd::grad($result['product'], [$x, $y]);
        self::assertSame(['kept', 36.0, 8.0, 2], [$result['note'], $found[0]->item(), $found[1]->item(), $runs]);
    }

    public function testACheckpointsExceptionPropagatesAndLeavesTheModesAlone(): void
    {
        [$x, $fails] = [self::leaf(2), true];
        $function = static function (Tensor $x) use (&$fails): Tensor {
            return Tensor::rand([])->item() < 2 && $fails ? throw new RuntimeException('mine') : $x * $x;
        };
        self::assertThrows(RuntimeException::class, 'mine', static fn() => Autograd::checkpoint($function, $x));
        $fails = false;
        $y = Autograd::checkpoint($function, $x);
        [$fails, $state] = [true, Engine::getRngState()];
        self::assertThrows(RuntimeException::class, 'mine', $y->backward(...));
        self::assertEquals([$state, true], [Engine::getRngState(), Engine::isGradEnabled()]);
        $fails = false;
        $y->backward();
        self::assertSame(4.0, $x->grad()->item());

        $fiber = new Fiber(static fn() => Autograd::checkpoint(Fiber::suspend(...)));
        self::assertThrows(FiberError::class, 'Cannot switch', $fiber->start(...));
        $endless = static function () use (&$endless): void {
            Autograd::checkpoint($endless);
        };
        self::assertThrows(AutogradException::class, 'nested more than 32 deep', $endless);
    }

    public function testACheckpointsFunctionIsFreedByTheBackwardPass(): void
    {
        $witness = new stdClass();
        $reference = WeakReference::create($witness);
        $y = Autograd::checkpoint(static fn(Tensor $x, object $_) => $x->exp(), self::leaf(1), $witness);
        unset($witness);
        self::assertNotNull($reference->get());
        $y->backward();
        self::assertNull($reference->get());
    }

    private static function leaf(float $value): Tensor
    {
        return Tensor::from([$value], requiresGrad: true);
    }

    public function testACheckpointsArgumentsKeepTheirIdentity(): void
    {
        $x = Tensor::from([1.0, 2.0], requiresGrad: true);
        $same = static fn(Tensor $a, Tensor $b) => ($a === $b ? $a : $a->mul(2))->sin();
        $twice = static fn(Tensor $dropped) => Autograd::checkpoint($same, $dropped, b: $dropped);
        foreach ([$twice($x), $twice($x->mul(1)), Autograd::checkpoint(static fn($a) => $same($a, $x), $x)] as $y) {
            self::assertSame($x->cos()->toArray(), Autograd::grad($y->sum(), [$x])[0]->toArray());
        }

        [$attention, $x] = [new MultiheadAttention(4, 2), Tensor::randn([3, 2, 4], requiresGrad: true)];
        $slope = static fn(array $results) => Autograd::grad($results[0]->sum(), [$x])[0]->toArray();
        self::assertSame($slope($attention($x, $x, $x)), $slope(Autograd::checkpoint($attention, $x, $x, $x)));
    }

    public function testATensorInAPropertyOfTheContextRefusesASecondDerivative(): void
    {
        $exp = new class extends CustomFunction {
            public static function forward(Context $ctx, Tensor $x): Tensor
            {
                return $ctx->result = $x->exp();
            }

            public static function backward(Context $ctx, Tensor $gradient): Tensor
            {
                return $gradient->mul($ctx->result);
            }
        };
        $x = Tensor::from([0.0], requiresGrad: true);
        self::assertSame([1.0], Autograd::grad($exp::apply($x), [$x])[0]->toArray());
        $this->expectExceptionMessage('has no second derivative: $ctx->result');
        Autograd::grad($exp::apply($x), [$x], createGraph: true);
    }
}
