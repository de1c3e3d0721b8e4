<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `max(x, 0)`. */
class ReLU extends Layer
{
    public function __construct(
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::relu($input, $this->inplace);
    }
}
