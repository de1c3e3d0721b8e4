<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** `1 / (1 + exp(-x))`. */
class Sigmoid extends Module
{
    public function forward(Tensor $input): Tensor
    {
        return $input->sigmoid();
    }
}
