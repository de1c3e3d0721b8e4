<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The logarithm of `Sigmoid`. */
class LogSigmoid extends Layer
{
    public function forward(Tensor $input): Tensor
    {
        return Functional::logsigmoid($input);
    }
}
