<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\AlongDimension;
use Talario\Tensor;

/** Exponentials that sum to 1 along a dimension. */
class Softmax extends AlongDimension
{
    public function forward(Tensor $input): Tensor
    {
        return $input->softmax($this->dim ?? self::implicitDim($input));
    }
}
