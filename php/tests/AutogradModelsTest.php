<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Autograd;
use Talario\Engine;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\Optim\Adam;
use Talario\Optim\SGD;
use Talario\Tensor;

/** The models of fixtures/record_autograd.py, line by line. */
final class AutogradModelsTest extends TestCase
{
    public function testWganWithAGradientPenalty(): void
    {
        $generator = new NN\Sequential(
            self::seeded(0.5, new NN\ConvTranspose2d(3, 2, 3), new NN\BatchNorm2d(2), new NN\ReLU()),
            self::seeded(0.5, new NN\ConvTranspose2d(2, 1, 4, 2, 1), new NN\Tanh()),
        );
        $critic = self::seeded(
            0.5,
            new NN\Conv2d(1, 4, 3, 2, 1),
            new NN\LeakyReLU(0.2),
            new NN\Conv2d(4, 4, 2, groups: 2),
            new NN\LayerNorm([4, 2, 2]),
            new NN\LeakyReLU(0.2),
            new NN\Flatten(),
            new NN\Linear(16, 1),
        );
        [$forGenerator, $forCritic] = [new SGD($generator->parameters(), 0.01), new SGD($critic->parameters(), 0.01)];
        $penalties = [];
        for ($step = 0; $step < 8; $step++) {
            [$real, $fake] = [self::noise([5, 1, 6, 6], $step), $generator(self::noise([5, 3, 1, 1], 20 + $step))];
            $between = $real->lerp($fake->detach(), self::noise([5, 1, 1, 1], 40 + $step)->abs())->requiresGrad_();
            $scores = $critic($between);
            [$slope] = Autograd::grad($scores, $between, Tensor::onesLike($scores), createGraph: true);
            $penalty = $slope->flatten(1)->norm(2, 1)->sub(1)->square()->mean();
            $penalties[] = $penalty;
            $forCritic->zeroGrad();
            ($critic($fake->detach())->mean() - $critic($real)->mean() + (10 * $penalty))->backward();
            $forCritic->step();
            $forGenerator->zeroGrad();
            $critic($fake)->mean()->neg()->backward();
            $forGenerator->step();
        }
        $weights = [...$generator->parameters(), ...$critic->parameters()];
        self::assertRecorded('wgan_gp', ['penalties' => $penalties, 'weights' => $weights]);
    }

    public function testAPhysicsInformedNetwork(): void
    {
        $layers = [new NN\Linear(2, 8), new NN\Tanh(), new NN\Linear(8, 8), new NN\Tanh(), new NN\Linear(8, 1)];
        $model = self::seeded(0.8, ...$layers);
        [$optimizer, $losses] = [new Adam($model->parameters(), 0.01), []];
        for ($step = 0; $step < 20; $step++) {
            $x = self::noise([16, 1], $step)->requiresGrad_();
            $t = self::noise([16, 1], 50 + $step)
                ->abs()
                ->requiresGrad_();
            $u = $model(Tensor::cat([$x, $t], 1));
            [$ux, $ut] = Autograd::grad($u->sum(), [$x, $t], createGraph: true);
            [$uxx] = Autograd::grad($ux->sum(), $x, createGraph: true);
            $start = $model(Tensor::cat([$x, $t * 0], 1)) + (M_PI * $x)->sin();
            $loss = ($ut + ($u * $ux) - (0.3 * $uxx))->square()->mean() + $start->square()->mean();
            $losses[] = $loss;
            $optimizer->zeroGrad();
            $loss->backward();
            $optimizer->step();
        }
        self::assertRecorded('burgers', ['losses' => $losses, 'weights' => $model->parameters()]);
    }

    public function testGradCam(): void
    {
        $model = self::seeded(
            0.5,
            new NN\Conv2d(3, 4, 3),
            new NN\BatchNorm2d(4),
            new NN\ReLU(),
            new NN\MaxPool2d(2),
            new NN\Conv2d(4, 6, 3, padding: 1),
            new NN\ReLU(),
            new NN\AdaptiveAvgPool2d(1),
            new NN\Flatten(),
            new NN\Linear(6, 3),
        );
        $seen = [];
        $model[4]->registerForwardHook(static function ($_module, $_inputs, Tensor $output) use (&$seen): void {
            $seen['features'] = $output;
        });
        $model[4]->registerFullBackwardHook(static function ($_module, array $into, array $out) use (&$seen): void {
            [$seen['into'], $seen['out']] = [$into[0], $out[0]];
        });
        $model->eval()(self::noise([2, 3, 10, 10], 9))->amax(1)->sum()->backward();
        $heat = ($seen['out']->mean([2, 3], keepdim: true) * $seen['features'])->sum(1, keepdim: true)->relu();
        $heat = F::interpolate($heat, [10, 10], mode: 'bilinear');
        self::assertRecorded('grad_cam', ['heat' => [$heat], 'gradInput' => [$seen['into']]]);
    }

    public function testAHessianVectorProductOfATransformer(): void
    {
        $model = self::seeded(0.5, new NN\Embedding(7, 8), new NN\TransformerEncoderLayer(8, 2, 6, 0.0, 'gelu'));
        [$ids, $parameters] = [Tensor::arange(18)->reshape([9, 2])->remainder(7), $model->parameters()];
        $loss = F::crossEntropy($model($ids)->flatten(0, 1), $ids->flatten()->add(1)->remainder(7));
        $slopes = Autograd::grad($loss, $parameters, createGraph: true);
        $along = static fn(Tensor $own, int $at) => self::noise($own->shape(), 30 + $at);
        $vector = array_map($along, $parameters, array_keys($parameters));
        self::assertRecorded('attention', ['product' => Autograd::grad($slopes, $parameters, $vector)]);
    }

    public function testTheExampleSolvesTheHeatEquation(): void
    {
        [$status, $output] = self::php([self::ROOT . '/examples/physics-informed.php', '--steps=300', '--device=cpu']);
        self::assertSame([0, 1], [$status, preg_match('/^Largest error.*: ([\d.]+)$/m', $output, $error)], $output);
        self::assertLessThan(0.03, (float) $error[1]);
    }

    private static function noise(array $shape, int $seed): Tensor
    {
        $at = Tensor::arange(array_product($shape)) + (37 * $seed) + 11;
        return ((($at * $at * $at * 7) + ($at * $at * 131) + ($at * 1013))->remainder(4093) - 2046)->div(2048)->reshape(
            $shape,
        );
    }

    private static function seeded(float $scale, NN\Module ...$layers): NN\Sequential
    {
        $model = new NN\Sequential(...$layers);
        foreach ($model->parameters() as $seed => $parameter) {
            Engine::noGrad(static fn() => $parameter->copy_(self::noise($parameter->shape(), $seed) * $scale));
        }
        return $model;
    }

    private static function assertRecorded(string $case, array $results): void
    {
        $recorded = json_decode(file_get_contents(__DIR__ . '/fixtures/autograd.json'), associative: true)[$case];
        foreach ($recorded as $name => $expected) {
            $values = Tensor::cat(array_map(static fn(Tensor $own) => $own->flatten(), $results[$name]))->toArray();
            $largest = max(array_map(abs(...), $expected));
            self::assertGreaterThan(0, $largest);
            self::assertEqualsWithDelta($expected, $values, 2e-5 * $largest, $name);
        }
    }
}
