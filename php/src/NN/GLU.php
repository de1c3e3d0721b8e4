<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The first half of a dimension times the sigmoid of the second. */
class GLU extends Layer
{
    public function __construct(
        public readonly int $dim = -1,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::glu($input, $this->dim);
    }
}
