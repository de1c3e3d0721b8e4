<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\MaxPool;
use Talario\Tensor;

/** The largest element of each window of a volume. */
class MaxPool3d extends MaxPool
{
    /** @return Tensor|list<Tensor> `[$values, $indices]` if `returnIndices` is set */
    public function forward(Tensor $input): Tensor|array
    {
        return Functional::maxPool3d(
            $input,
            $this->kernelSize,
            $this->stride,
            $this->padding,
            $this->dilation,
            $this->ceilMode,
            $this->returnIndices,
        );
    }
}
