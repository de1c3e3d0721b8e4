<?php

/**
 * Solves the heat equation with a physics-informed network. It sees no solution: its loss is the equation's residual.
 *
 *     physics-informed.php [--steps=N] [--device=NAME]
 */

declare(strict_types=1);

namespace Talario\Examples\PhysicsInformed;

use Talario\Autograd;
use Talario\Engine;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\NN\Tanh;
use Talario\Optim\Adam;
use Talario\Optim\LRScheduler\CosineAnnealingLR;
use Talario\TalarioException;
use Talario\Tensor;

const DIFFUSIVITY = 0.2;

const POINTS = 256;

/** The temperature of a rod from x = 0 to 1, whose ends stay at 0, and which starts as sin(πx). */
final class Temperature extends Module
{
    public function __construct(
        private Sequential $layers = new Sequential(
            new Linear(2, 32),
            new Tanh(),
            new Linear(32, 32),
            new Tanh(),
            new Linear(32, 1),
        ),
    ) {}

    public function forward(Tensor $x, Tensor $t): Tensor
    {
        /** @var Tensor $change */
        $change = ($this->layers)(Tensor::cat([$x, $t], 1)->mul(2)->sub(1));
        // The factor is 0 at the start and at both ends, so those conditions hold whatever the weights are.
        return $x->mul(M_PI)->sin()->add($change->mul($t)->mul($x->sub($x->square()))->mul(4));
    }
}

/** How far the model is from ∂u/∂t = DIFFUSIVITY · ∂²u/∂x², at random points. */
function residual(Temperature $model): Tensor
{
    [$x, $t] = [Tensor::rand([POINTS, 1], requiresGrad: true), Tensor::rand([POINTS, 1], requiresGrad: true)];
    // Each point's temperature depends on that point alone, so the gradient of the sum has every point's derivative.
    [$slope, $rate] = Autograd::grad($model->forward($x, $t)->sum(), [$x, $t], createGraph: true);
    [$curvature] = Autograd::grad($slope->sum(), [$x], createGraph: true);
    return $rate->sub($curvature, alpha: DIFFUSIVITY)->square()->mean();
}

/** @param array<string, string> $options */
function main(array $options): void
{
    Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
    Engine::manualSeed(42);
    [$model, $steps] = [new Temperature(), (int) ($options['steps'] ?? 2000)];
    $optimizer = new Adam($model->parameters(), lr: 1e-2);
    $schedule = new CosineAnnealingLR($optimizer, $steps);
    for ($step = 1; $step <= $steps; $step++) {
        $optimizer->zeroGrad();
        $loss = residual($model);
        $loss->backward();
        $optimizer->step();
        $schedule->step();
        if (($step % 200) === 0) {
            printf("Step %4d: residual %.2e\n", $step, $loss->item());
        }
    }

    [$x, $t] = [Tensor::rand([10_000, 1]), Tensor::rand([10_000, 1])];
    $exact = $x->mul(M_PI)->sin()->mul($t->mul(-DIFFUSIVITY * M_PI * M_PI)->exp());
    printf(
        "Largest error against the exact solution: %.4f\n",
        $model->forward($x, $t)->sub($exact)->abs()->amax()->item(),
    );
}

try {
    /** @var array<string, string> $options */
    $options = getopt('', ['steps:', 'device:']);
    main($options);
} catch (TalarioException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
