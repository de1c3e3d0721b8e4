<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** `max(x, 0)`. */
class ReLU extends Module
{
    public function forward(Tensor $input): Tensor
    {
        return $input->relu();
    }
}
