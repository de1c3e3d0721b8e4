<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x`, or 0 where its magnitude is at most `$lambd`. */
class Hardshrink extends Layer
{
    public function __construct(
        public readonly float $lambd = 0.5,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::hardshrink($input, $this->lambd);
    }
}
