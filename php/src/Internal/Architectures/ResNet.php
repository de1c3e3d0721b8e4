<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Override;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Buffer;
use Talario\NN\MaxPool2d;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * Scores images that are uint8, of shape [images, 3, height, width].
 *
 * @internal
 */
final class ResNet extends Headed
{
    private readonly Sequential $layers;

    /**
     * @param Tensor $mean of each colour's levels, of shape [3, 1, 1]
     * @param Tensor $std the same
     */
    public function __construct(
        ResNetDialect $dialect,
        Loader $loader,
        #[Buffer(persistent: false)]
        private readonly Tensor $mean,
        #[Buffer(persistent: false)]
        private readonly Tensor $std,
    ) {
        $width = $dialect->stemWidth;
        $layers = [self::convolution($loader, $dialect->stem(), [3, $width, 7, 2]), new ReLU(), new MaxPool2d(3, 2, 1)];
        foreach ($dialect->depths as $stage => $depth) {
            $halves = $stage > 0 || $dialect->config->flag('downsample_in_first_stage');
            for ($block = 0; $block < $depth; $block++) {
                $step = static fn(?int $at, int ...$sizes): Sequential => self::convolution(
                    $loader,
                    $dialect->step($stage, $block, $at),
                    $sizes,
                );
                $layers[] = new ResNetBlock(
                    $dialect,
                    $step,
                    $width,
                    $dialect->widths[$stage],
                    $halves && $block === 0 ? 2 : 1,
                );
                $width = $dialect->widths[$stage];
            }
        }
        $this->layers = new Sequential(...$layers);
        parent::__construct($loader, $dialect->head(), $width);
    }

    #[Override]
    public function body(): Module
    {
        return $this->layers;
    }

    #[Override]
    public function forward(Tensor $samples): Tensor
    {
        /** @var Tensor $features */
        $features = $this->layers->forward($samples->float()->sub($this->mean)->div($this->std));
        return $this->scores($features->mean([2, 3]));
    }

    /**
     * @param array{string, string} $names
     * @param array<int> $sizes its inputs, its outputs, its window and its stride
     */
    private static function convolution(Loader $loader, array $names, array $sizes): Sequential
    {
        [$inputs, $outputs, $size, $stride] = array_values($sizes);
        return new Sequential(
            $loader->conv2d($names[0], $inputs, $outputs, $size, $stride),
            $loader->batchNorm($names[1], $outputs),
        );
    }
}
