<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\TransformerStack;
use Talario\Tensor;

/** Copies of an encoder layer, one after another, and then a norm if there is one. They start with the same weights. */
class TransformerEncoder extends TransformerStack
{
    /** The last two tune PyTorch's nested tensors, and have no effect here. */
    public function __construct(
        Module $encoderLayer,
        int $numLayers,
        ?Module $norm = null,
        public readonly bool $enableNestedTensor = true,
        public readonly bool $maskCheck = true,
    ) {
        parent::__construct($encoderLayer, $numLayers, $norm);
    }

    /** The masks are those of `MultiheadAttention`. */
    public function forward(
        Tensor $src,
        ?Tensor $mask = null,
        ?Tensor $srcKeyPaddingMask = null,
        ?bool $isCausal = null,
    ): Tensor {
        return $this->run($src, [$mask, $srcKeyPaddingMask, $isCausal ?? false]);
    }
}
