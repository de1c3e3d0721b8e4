<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Convolution;
use Talario\Tensor;

/** A convolution over volumes of shape [batch, channels, depth, height, width]. */
class Conv3d extends Convolution
{
    protected const RANK = 3;

    public function forward(Tensor $input): Tensor
    {
        return Functional::conv3d(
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
