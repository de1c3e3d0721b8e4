<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x` above 0, and `alpha * (exp(x / alpha) - 1)` below. */
class CELU extends Layer
{
    public function __construct(
        public readonly float $alpha = 1.0,
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::celu($input, $this->alpha, $this->inplace);
    }
}
