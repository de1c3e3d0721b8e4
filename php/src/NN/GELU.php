<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The Gaussian error linear unit, exact or with `approximate: 'tanh'`. */
class GELU extends Layer
{
    public function __construct(
        public readonly string $approximate = 'none',
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::gelu($input, $this->approximate);
    }
}
