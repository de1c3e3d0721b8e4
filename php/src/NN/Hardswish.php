<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x * hardsigmoid(x)`. */
class Hardswish extends Layer
{
    public function __construct(
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::hardswish($input, $this->inplace);
    }
}
