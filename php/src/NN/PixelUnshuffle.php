<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Shrinks an image by turning blocks of its pixels into channels. */
class PixelUnshuffle extends Layer
{
    public function __construct(
        public readonly int $downscaleFactor,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::pixelUnshuffle($input, $this->downscaleFactor);
    }
}
