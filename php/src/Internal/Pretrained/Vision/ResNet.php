<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Override;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Buffer;
use Talario\NN\MaxPool2d;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * A ResNet. An image's embedding is the mean of its last feature map.
 *
 * @internal
 */
final class ResNet extends ImageModel
{
    private readonly Sequential $layers;

    /** `$mean` and `$std` normalise each colour, and have shape [3, 1, 1]. */
    public function __construct(
        ResNetSpec $spec,
        Loader $loader,
        #[Buffer(persistent: false)]
        private readonly Tensor $mean,
        #[Buffer(persistent: false)]
        private readonly Tensor $std,
    ) {
        $width = $spec->stemWidth;
        $layers = [$loader->convNorm('stem', 3, $width, 7, 2), new ReLU(), new MaxPool2d(3, 2, 1)];
        foreach ($spec->depths as $stage => $depth) {
            for ($block = 0; $block < $depth; $block++) {
                $stride = $block === 0 && ($stage > 0 || $spec->halvesFirstStage) ? 2 : 1;
                $own = $loader->at('stage', $stage)->at('block', $block);
                $layers[] = new ResNetBlock($spec, $own, $width, $spec->widths[$stage], $stride);
                $width = $spec->widths[$stage];
            }
        }
        $this->layers = new Sequential(...$layers);
        parent::__construct($width);
    }

    #[Override]
    public function body(): Module
    {
        return $this->layers;
    }

    #[Override]
    public function forward(Tensor $samples): Tensor
    {
        return $this->logits($this->embed($samples));
    }

    #[Override]
    public function embed(Tensor $images): Tensor
    {
        $features = Hooks::call($this->layers, $images->float()->sub($this->mean)->div($this->std));
        return $features->mean([2, 3]);
    }
}
