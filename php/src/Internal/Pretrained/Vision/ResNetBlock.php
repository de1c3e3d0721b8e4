<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * A residual block: two or three convolutions, whose result is added to their input.
 *
 * @internal
 */
final class ResNetBlock extends Module
{
    private readonly Sequential $steps;
    private readonly ?Sequential $shortcut;

    public function __construct(ResNetSpec $spec, Loader $loader, int $inputs, int $outputs, int $stride)
    {
        $narrow = intdiv($outputs, 4);
        [$first, $second] = $spec->stridesFirst ? [$stride, 1] : [1, $stride];
        // The inputs, outputs, kernel size and stride of each convolution.
        $shapes = $spec->hasBottlenecks
            ? [
                [$inputs, $narrow,  1, $first],
                [$narrow, $narrow,  3, $second],
                [$narrow, $outputs, 1, 1],
            ]
            : [
                [$inputs,  $outputs, 3, $stride],
                [$outputs, $outputs, 3, 1],
            ];
        $steps = [];
        foreach ($shapes as $at => [$from, $to, $size, $by]) {
            array_push($steps, new ReLU(), $loader->at('step', $at)->convNorm('step', $from, $to, $size, $by));
        }
        $this->steps = new Sequential(...array_slice($steps, 1));
        $keepsShape = $inputs === $outputs && $stride === 1;
        $this->shortcut = $keepsShape ? null : $loader->convNorm('shortcut', $inputs, $outputs, 1, $stride);
    }

    public function forward(Tensor $x): Tensor
    {
        $paths = [Hooks::call($this->shortcut, $x), Hooks::call($this->steps, $x)];
        return $paths[1]->add($paths[0])->relu();
    }
}
