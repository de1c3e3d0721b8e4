<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** The logarithm of `Softmax`. */
class LogSoftmax extends Module
{
    public function __construct(
        public readonly int $dim,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return $input->logSoftmax($this->dim);
    }
}
