<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `1 / (1 + exp(-x))`. */
class Sigmoid extends Layer
{
    public function forward(Tensor $input): Tensor
    {
        return $input->sigmoid();
    }
}
