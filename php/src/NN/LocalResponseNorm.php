<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Divides each element by a power of the mean square in `$size` neighbouring channels. */
class LocalResponseNorm extends Layer
{
    public function __construct(
        public readonly int $size,
        public readonly float $alpha = 1e-4,
        public readonly float $beta = 0.75,
        public readonly float $k = 1.0,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::localResponseNorm($input, $this->size, $this->alpha, $this->beta, $this->k);
    }
}
