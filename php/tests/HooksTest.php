<?php

declare(strict_types=1);

namespace Talario\Tests;

use RuntimeException;
use Talario\Autograd;
use Talario\Engine;
use Talario\Exception\AutogradException;
use Talario\NN;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\TextClassifier;
use Talario\Tensor;
use WeakReference;

final class HooksTest extends TestCase
{
    public function testATensorsHooksRunInOrderOnTheWholeGradientUntilRemoved(): void
    {
        [$x, $seen] = [self::leaf(3), []];
        $handle = $x->registerHook(static fn(Tensor $gradient) => $gradient * 10);
        $x->registerHook(static function (Tensor $gradient) use (&$seen): void {
            $seen[] = $gradient;
        });
        (($x * $x) + $x)->backward();
        $handle->remove();
        $handle->remove();
        ($x * 2)->backward();
        self::assertSame([70.0, 2.0, 72.0], [$seen[0]->item(), $seen[1]->item(), $x->grad()->item()]);
    }

    public function testAHookThatWritesToItsGradientChangesNoOther(): void
    {
        [$a, $b] = [self::leaf(1), self::leaf(1)];
        [$other, $hooked] = [clone $b, clone $a];
        $hooked->registerHook(static fn(Tensor $gradient) => $gradient->mul_(5));
        ($hooked + $other)->backward();
        self::assertSame([5.0, 1.0], [$a->grad()->item(), $b->grad()->item()]);
    }

    public function testAParametersHookOutlastsFreezingAndMoving(): void
    {
        $layer = new NN\PReLU();
        $layer->weight->registerHook(static fn(Tensor $gradient) => $gradient * 3);
        $layer->requiresGrad_(false)->requiresGrad_()->to('bfloat16')->to('float32');
        $layer(Tensor::from([-2.0]))->backward();
        self::assertSame(-6.0, $layer->weight->grad()->item());
    }

    public function testWrongHooksAreRefused(): void
    {
        $cases = [
            'but returned float32 [2]' => [AutogradException::class, static fn() => Tensor::ones([2])],
            'but returned int64' => [AutogradException::class, static fn(Tensor $gradient) => $gradient->long()],
            'a tensor or null, not int' => [AutogradException::class, static fn() => 1],
            'mine' => [RuntimeException::class, static fn() => throw new RuntimeException('mine')],
        ];
        foreach ($cases as $message => [$class, $hook]) {
            $y = self::leaf(1) * 2;
            $y->registerHook($hook);
            self::assertThrows($class, $message, $y->backward(...));
        }
        $constant = Tensor::ones([1]);
        self::assertThrows(AutogradException::class, 'does not require', static fn() => $constant->registerHook('abs'));
        self::assertThrows(AutogradException::class, 'does not require', $constant->retainGrad(...));
    }

    public function testAHookThatHoldsItsOwnTensorIsFreedByTheBackwardPass(): void
    {
        $y = self::leaf(1) + 1;
        $y->registerHook(static fn(Tensor $gradient) => $gradient * $y);
        [$loss, $reference] = [$y->sum(), WeakReference::create($y)];
        unset($y);
        $loss->backward();
        self::assertNull($reference->get());
    }

    public function testARetainedGradientIsThatOfTheLatestElements(): void
    {
        $x = self::leaf(3);
        [$y, $plain] = [$x * 2, $x * 2];
        $y->retainGrad();
        $loss = ($y->mul_(5) * 7) + $plain;
        $loss->backward(retainGraph: true);
        $loss->backward();
        self::assertSame([14.0, null, 144.0], [$y->grad()->item(), $plain->grad(), $x->grad()->item()]);
        self::assertSame([true, false, false], [$y->retainsGrad(), $plain->retainsGrad(), $x->retainsGrad()]);
    }

    public function testForwardHooksReplaceArgumentsAndOutputs(): void
    {
        $module = new class extends NN\Module {
            public function forward(Tensor $x, int $shift = 0): Tensor
            {
                return $x + $shift;
            }
        };
        $handles = [
            $module->registerForwardPreHook(static fn($_, array $arguments) => $arguments[0] * 2),
            $module->registerForwardHook(
                static fn($_, array $arguments, Tensor $output) => $output * $arguments['shift'],
            ),
            $module->registerForwardHook(static fn($_, $__, Tensor $output) => $output + 1, prepend: true),
        ];
        for ($call = 0; $call < 4; $call++) {
            self::assertSame(60.0, $module(self::leaf(3), shift: 5)->item());
        }
        array_map(static fn($handle) => $handle->remove(), $handles);
        self::assertSame(8.0, $module(self::leaf(3), shift: 5)->item());
    }

    public function testABackwardHookSeesEveryArgumentAndMayReplaceTheirGradients(): void
    {
        $module = new class extends NN\Module {
            public function forward(Tensor $a, float $factor, Tensor $b): array
            {
                return [$a * $b * $factor, 'text', $a + $b];
            }
        };
        $seen = [];
        $module->registerFullBackwardHook(static function ($_, array $in, array $out) use (&$seen): array {
            $seen[] = array_map(static fn(?Tensor $own) => $own?->item(), [...$in, ...$out]);
            return [$in[0]?->neg(), null, $in[2]];
        });
        [$a, $b] = [self::leaf(2), self::leaf(3)];
        [$product, , $sum] = $module($a, 10.0, $b);
        ($product + ($sum * 2))->backward();
        self::assertSame([[32.0, null, 22.0, 1.0, null, 2.0]], $seen);
        self::assertSame([-32.0, 22.0], [$a->grad()->item(), $b->grad()->item()]);

        $module->registerFullBackwardHook(static fn() => [null]);
        self::assertThrows(AutogradException::class, 'each of the 3 arguments', $module($a, 1.0, $b)[0]->backward(...));
    }

    public function testABackwardHookRunsWithoutInputGradientsAndLetsSecondDerivativesThrough(): void
    {
        [$layer, $seen] = [new NN\Sequential(new NN\PReLU(), new NN\Tanh()), []];
        $penalty = static function () use ($layer): float {
            $x = self::leaf(-2);
            return Autograd::grad(Autograd::grad($layer($x), $x, createGraph: true), $x)[0]->item();
        };
        $expected = $penalty();
        $layer->registerFullBackwardHook(static function ($_, array $in) use (&$seen): void {
            $seen = $in;
        });
        self::assertSame($expected, $penalty());
        $layer(Tensor::ones([1]))->backward();
        self::assertSame([null], $seen);
    }

    public function testABackwardHookOutlastsTheLastOtherUseOfItsModule(): void
    {
        [$layer, $x] = [new NN\Identity(), self::leaf(1)];
        $layer->registerFullBackwardHook(static fn($_, array $in) => [$in[0] * 3]);
        [$y, $reference] = [$layer($x), WeakReference::create($layer)];
        unset($layer);
        $y->backward();
        self::assertSame([3.0, null], [$x->grad()->item(), $reference->get()]);
    }

    public function testHooksAreNeitherCopiedNorSavedNorKeepTheirModule(): void
    {
        $model = new NN\Sequential(new NN\Identity());
        $before = serialize($model);
        $model[0]->registerForwardHook(static fn() => 'hooked');
        self::assertSame($before, serialize($model));
        self::assertSame(['hooked', 1, 1], [
            $model(self::leaf(1)),
            count((clone $model)(self::leaf(1))),
            count($model->deepCopy()(self::leaf(1))),
        ]);
        $reference = WeakReference::create($model[0]);
        unset($model);
        self::assertNull($reference->get());
    }

    public function testTheLayersWithinBuiltInModelsRunTheirHooks(): void
    {
        $transformer = new NN\Transformer(4, 1, 1, 1, 4);
        $text = TextClassifier::load(__DIR__ . '/fixtures/published/distilbert');
        $images = ImageClassifier::load(__DIR__ . '/fixtures/published/timm');
        $runs = [
            [$transformer, static fn() => $transformer(Tensor::ones([2, 4]), Tensor::ones([2, 4]))],
            [$text->module(), static fn() => $text->predict(['good'])],
            [$images->module(), static fn() => $images->module()(Tensor::ones([1, 3, 32, 32]))],
        ];
        foreach ($runs as [$model, $run]) {
            // Of these only the weights are read.
            $silent = array_filter(
                $model->namedModules(),
                static fn($name) => !preg_match('/(out_proj|ositions)$/', "{$name}"),
                ARRAY_FILTER_USE_KEY,
            );
            foreach ($silent as $name => $module) {
                $module->registerForwardHook(static function () use (&$silent, $name): void {
                    unset($silent[$name]);
                });
            }
            Engine::noGrad($run);
            self::assertSame([], array_keys($silent));
        }
    }

    private static function leaf(float $value): Tensor
    {
        return Tensor::from([$value], requiresGrad: true);
    }
}
