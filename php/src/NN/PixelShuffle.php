<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Enlarges an image by turning groups of its channels into blocks of pixels. */
class PixelShuffle extends Layer
{
    public function __construct(
        public readonly int $upscaleFactor,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::pixelShuffle($input, $this->upscaleFactor);
    }
}
