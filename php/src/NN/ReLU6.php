<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `min(max(x, 0), 6)`. */
class ReLU6 extends Layer
{
    public function __construct(
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::relu6($input, $this->inplace);
    }
}
