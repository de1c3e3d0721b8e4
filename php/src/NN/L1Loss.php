<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The absolute error. */
class L1Loss extends Loss
{
    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::l1Loss($input, $target, null, null, $this->reduction);
    }
}
