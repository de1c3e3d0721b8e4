<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x` above 0, and `negativeSlope * x` below. */
class LeakyReLU extends Layer
{
    public function __construct(
        public readonly float $negativeSlope = 0.01,
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::leakyRelu($input, $this->negativeSlope, $this->inplace);
    }
}
