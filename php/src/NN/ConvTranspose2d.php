<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\TransposedConvolution;
use Talario\Tensor;

/** The transpose of a `Conv2d`, which enlarges an image by its stride. */
class ConvTranspose2d extends TransposedConvolution
{
    /** @param ?list<int> $outputSize takes the place of `outputPadding` */
    public function forward(Tensor $input, ?array $outputSize = null): Tensor
    {
        return Functional::convTranspose2d(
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
