<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** The logarithm of `Sigmoid`. */
class LogSigmoid extends Module
{
    public function forward(Tensor $input): Tensor
    {
        return Functional::logsigmoid($input);
    }
}
