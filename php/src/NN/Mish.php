<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** `x * tanh(softplus(x))`. */
class Mish extends Module
{
    public function __construct(
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::mish($input, $this->inplace);
    }
}
