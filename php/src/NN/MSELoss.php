<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The squared error. */
class MSELoss extends Loss
{
    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::mseLoss($input, $target, null, null, $this->reduction);
    }
}
