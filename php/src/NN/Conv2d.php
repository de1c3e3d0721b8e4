<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Convolution;
use Talario\Tensor;

/** A convolution over images of shape [batch, channels, height, width]. */
class Conv2d extends Convolution
{
    public function forward(Tensor $input): Tensor
    {
        return Functional::conv2d(
            $this->margins === null ? $input : Functional::pad($input, $this->margins, $this->paddingMode),
            $this->weight,
            $this->bias,
            $this->stride,
            $this->margins === null ? $this->padding : 0,
            $this->dilation,
            $this->groups,
        );
    }
}
