<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above the threshold. */
class Softplus extends Layer
{
    public function __construct(
        public readonly float $beta = 1.0,
        public readonly float $threshold = 20.0,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::softplus($input, $this->beta, $this->threshold);
    }
}
