<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x / (1 + |x|)`. */
class Softsign extends Layer
{
    public function forward(Tensor $input): Tensor
    {
        return Functional::softsign($input);
    }
}
