<?php

declare(strict_types=1);

namespace Talario\Tests;

use Closure;
use DomainException;
use Talario\Autograd\Context;
use Talario\Autograd\CustomFunction;
use Talario\Engine;
use Talario\Exception\AutogradException;
use Talario\Tensor;
use WeakReference;

final class CustomFunctionTest extends TestCase
{
    /** Applies a function whose methods are these closures. They are its last two arguments. */
    private static function apply(Closure $forward, Closure $backward, mixed ...$arguments): mixed
    {
        $function = new class extends CustomFunction {
            public static function forward(Context $ctx, mixed ...$arguments): mixed
            {
                $ctx->backward = array_pop($arguments);
                return array_pop($arguments)($ctx, ...$arguments);
            }

            public static function backward(Context $ctx, Tensor ...$gradients): array
            {
                return [...($ctx->backward)($ctx, ...$gradients), null, null];
            }
        };
        return $function::apply(...$arguments, ...[$forward, $backward]);
    }

    private static function power(Tensor $x, int $exponent): Tensor
    {
        return self::apply(
            static function (Context $ctx, Tensor $x, int $exponent) {
                $ctx->saveForBackward(null, $x);
                $ctx->exponent = $exponent;
                return $x ** $exponent;
            },
            static fn(Context $ctx, Tensor $gradient) => [
                $gradient * $ctx->exponent * ($ctx->savedTensors()[1] ** ($ctx->exponent - 1)),
                null,
            ],
            $x,
            $exponent,
        );
    }

    public function testItsGradientJoinsTheTape(): void
    {
        $x = Tensor::from([1.0, 2.0], requiresGrad: true);
        $loss = (self::power($x * 2, 3) + $x)->sum();
        $loss->backward(retainGraph: true);
        self::assertSame([75.0, [25.0, 97.0]], [$loss->item(), $x->grad()->toArray()]);
        $loss->backward();
        self::assertSame([50.0, 194.0], $x->grad()->toArray());
        self::assertFalse(Engine::noGrad(static fn() => self::power($x, 2))->requiresGrad());
    }

    public function testSeveralResultsShareOneCallAndAnUnusedOneGetsZeros(): void
    {
        [$x, $seen] = [Tensor::from([1.0, 2.0], requiresGrad: true), []];
        $results = self::apply(
            static fn($ctx, $x, $frozen) => [$x * 2, 'label', $x->sum(), $x->argmax(), $x * $frozen],
            static function ($ctx, ...$gradients) use (&$seen) {
                $seen[] = [$ctx->needsInputGrad, Engine::isGradEnabled(), json_encode($gradients)];
                return [($gradients[0] * 2) + $gradients[1], null];
            },
            $x,
            Tensor::ones([2]),
        );
        ($results[0][1] + ($results[2] * 10))->backward();
        self::assertSame(['label', 1, false], [$results[1], $results[3]->item(), $results[3]->requiresGrad()]);
        self::assertSame([[[true, false, false, false], false, '[[0,1],10,0,[0,0]]']], $seen);
        self::assertSame([10.0, 12.0], $x->grad()->toArray());
    }

    public function testAGradientMayRunBackwardItself(): void
    {
        [$x, $weight] = [Tensor::from([3.0], requiresGrad: true), Tensor::from([2.0], requiresGrad: true)];
        $recomputed = self::apply(
            static function ($ctx, $x) use ($weight) {
                $ctx->saveForBackward($x);
                return $x * $x * $weight;
            },
            static function ($ctx, $gradient) use ($weight) {
                $x = $ctx->savedTensors()[0]->requiresGrad_();
                Engine::enableGrad(static fn() => $x * $x * $weight)->backward($gradient);
                return [$x->grad()];
            },
            $x,
        );
        ($recomputed + $weight)->backward();
        self::assertSame([12.0, 10.0], [$x->grad()->item(), $weight->grad()->item()]);
    }

    public function testMistakesAndExceptionsLeaveTheGradientsAlone(): void
    {
        $x = Tensor::ones([2], requiresGrad: true);
        $with = static function (Closure $backward) use ($x, &$y): void {
            $y = self::apply(static fn($ctx, $x) => $x, $backward, $x);
            ($y + $x)->sum()->backward();
        };
        $again = static function ($ctx, $gradient) use (&$y) {
            return [$y->backward($gradient, retainGraph: true)];
        };
        $mistakes = [
            [DomainException::class, 'mine', static fn() => throw new DomainException('mine')],
            [AutogradException::class, 'returned 2 gradients for 3 arguments', static fn() => []],
            [AutogradException::class, 'must return tensors or nulls, not float', static fn() => [1.5]],
            [AutogradException::class, 'an input of shape [2] has shape [3]', static fn() => [Tensor::ones([3])]],
            [AutogradException::class, 'nested more than 32 deep', $again],
        ];
        foreach ($mistakes as [$class, $message, $backward]) {
            self::assertThrows($class, $message, static fn() => $with($backward));
        }
        $input = clone $x;
        $cubes = self::power($input, 3);
        $input->add_(1);
        self::assertThrows(
            AutogradException::class,
            'in a custom function, a tensor of shape [2] was modified',
            $cubes->sum()->backward(...),
        );
        self::assertNull($x->grad());
        self::assertTrue(Engine::isGradEnabled());
    }

    public function testItsContextGoesAfterTheTape(): void
    {
        $x = Tensor::ones([1], requiresGrad: true);
        $forward = static function ($ctx, $x) use (&$context) {
            $context ??= WeakReference::create($ctx);
            return $x * 2;
        };
        $kept = self::apply($forward, static fn() => [null], $x);
        self::power($x, 2);
        self::assertNotNull($context->get());
        unset($kept);
        self::power($x, 2);
        self::assertNull($context->get());
    }

    public function testExitAndFatalErrorsUnwindThroughIt(): void
    {
        $code = 'class F extends Talario\Autograd\CustomFunction {
            static function forward($ctx, $x) { return $x * 2; }
            static function backward($ctx, $gradient) { %s; }
        }
        register_shutdown_function(fn () => print(Tensor::ones([2])->sum()->item()));
        F::apply(Tensor::ones([], requiresGrad: true))->backward();';
        self::assertSame([3, '2'], self::script(sprintf($code, 'exit(3)')));
        [$status, $output] = self::script(sprintf($code, 'str_repeat("x", 1 << 30)'), ['-d', 'memory_limit=16M']);
        self::assertSame([255, 1], [$status, preg_match('/Allowed memory size.*2$/s', $output)], $output);
    }
}
