<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Convolution;
use Talario\Tensor;

/** A convolution over sequences of shape [batch, channels, length]. */
class Conv1d extends Convolution
{
    protected const RANK = 1;

    public function forward(Tensor $input): Tensor
    {
        return Functional::conv1d(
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
