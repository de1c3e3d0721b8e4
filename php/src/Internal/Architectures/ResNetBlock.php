<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Closure;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * Two or three convolutions, whose result is added to their input.
 *
 * @internal
 */
final class ResNetBlock extends Module
{
    private readonly Sequential $steps;
    private readonly ?Sequential $shortcut;

    /** @param Closure(?int, int, int, int, int): Sequential $step from its place, inputs, outputs, size and stride */
    public function __construct(ResNetDialect $dialect, Closure $step, int $inputs, int $outputs, int $stride)
    {
        $narrow = intdiv($outputs, 4);
        [$first, $second] = $dialect->config->flag('downsample_in_bottleneck') ? [$stride, 1] : [1, $stride];
        $this->steps = $dialect->hasBottlenecks
            ? new Sequential(
                $step(0, $inputs, $narrow, 1, $first),
                new ReLU(),
                $step(1, $narrow, $narrow, 3, $second),
                new ReLU(),
                $step(2, $narrow, $outputs, 1, 1),
            )
            : new Sequential($step(0, $inputs, $outputs, 3, $stride), new ReLU(), $step(1, $outputs, $outputs, 3, 1));
        $this->shortcut = $inputs === $outputs && $stride === 1 ? null : $step(null, $inputs, $outputs, 1, $stride);
    }

    public function forward(Tensor $x): Tensor
    {
        /** @var array{Tensor, Tensor} $paths */
        $paths = [$this->shortcut?->forward($x) ?? $x, $this->steps->forward($x)];
        return $paths[1]->add($paths[0])->relu();
    }
}
