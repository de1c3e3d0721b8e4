<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Tensor;

/** Exponentials that sum to 1 along a dimension. */
class Softmax extends Module
{
    public function __construct(
        public readonly int $dim,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return $input->softmax($this->dim);
    }
}
