<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Average pooling of a volume of any size to a given size. */
class AdaptiveAvgPool3d extends Layer
{
    /** @param int|list<?int> $outputSize in which null keeps the input's size */
    public function __construct(
        public readonly int|array $outputSize,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::adaptiveAvgPool3d($input, $this->outputSize);
    }
}
