<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** `x * sigmoid(x)`. */
class SiLU extends Module
{
    public function __construct(
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::silu($input, $this->inplace);
    }
}
