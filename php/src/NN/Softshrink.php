<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `x` moved towards 0 by up to `$lambd`. */
class Softshrink extends Layer
{
    public function __construct(
        public readonly float $lambd = 0.5,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::softshrink($input, $this->lambd);
    }
}
