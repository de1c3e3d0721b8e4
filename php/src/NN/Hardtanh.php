<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** `min(max(x, minVal), maxVal)`. */
class Hardtanh extends Layer
{
    public function __construct(
        public readonly float $minVal = -1.0,
        public readonly float $maxVal = 1.0,
        public readonly bool $inplace = false,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::hardtanh($input, $this->minVal, $this->maxVal, $this->inplace);
    }
}
