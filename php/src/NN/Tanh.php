<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** The hyperbolic tangent. */
class Tanh extends Module
{
    public function forward(Tensor $input): Tensor
    {
        return $input->tanh();
    }
}
