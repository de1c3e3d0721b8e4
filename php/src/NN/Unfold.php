<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The patches of an image, each as a column. */
class Unfold extends Layer
{
    /**
     * @param int|list<int> $kernelSize
     * @param int|list<int> $dilation
     * @param int|list<int> $padding
     * @param int|list<int> $stride
     */
    public function __construct(
        public readonly int|array $kernelSize,
        public readonly int|array $dilation = 1,
        public readonly int|array $padding = 0,
        public readonly int|array $stride = 1,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::unfold($input, $this->kernelSize, $this->dilation, $this->padding, $this->stride);
    }
}
