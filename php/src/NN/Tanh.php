<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The hyperbolic tangent. */
class Tanh extends Layer
{
    public function forward(Tensor $input): Tensor
    {
        return $input->tanh();
    }
}
