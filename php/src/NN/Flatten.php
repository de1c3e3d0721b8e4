<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Merges dimensions: by default, all but the batch. */
class Flatten extends Layer
{
    public function __construct(
        public readonly int $startDim = 1,
        public readonly int $endDim = -1,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return $input->flatten($this->startDim, $this->endDim);
    }
}
