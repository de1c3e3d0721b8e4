<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\TransposedConvolution;
use Talario\Tensor;

/** The transpose of a `Conv3d`, which enlarges a volume by its stride. */
class ConvTranspose3d extends TransposedConvolution
{
    protected const RANK = 3;

    /** @param ?list<int> $outputSize takes the place of `outputPadding` */
    public function forward(Tensor $input, ?array $outputSize = null): Tensor
    {
        return Functional::convTranspose3d(
            $input,
            $this->weight,
            $this->bias,
            $this->stride,
            $this->padding,
            $outputSize === null ? $this->outputPadding : $this->paddingFor($input, $outputSize),
            $this->groups,
            $this->dilation,
        );
    }
}
