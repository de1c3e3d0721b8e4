<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\TransposedConvolution;
use Talario\Tensor;

/** The transpose of a `Conv1d`, which lengthens a sequence by its stride. */
class ConvTranspose1d extends TransposedConvolution
{
    protected const RANK = 1;

    /** @param ?list<int> $outputSize takes the place of `outputPadding` */
    public function forward(Tensor $input, ?array $outputSize = null): Tensor
    {
        return Functional::convTranspose1d(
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
