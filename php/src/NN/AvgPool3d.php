<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The mean of each window of a volume. */
class AvgPool3d extends Layer
{
    /**
     * @param int|list<int> $kernelSize
     * @param int|list<int>|null $stride the window's size by default
     * @param int|list<int> $padding
     */
    public function __construct(
        public readonly int|array $kernelSize,
        public readonly int|array|null $stride = null,
        public readonly int|array $padding = 0,
        public readonly bool $ceilMode = false,
        public readonly bool $countIncludePad = true,
        public readonly ?int $divisorOverride = null,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::avgPool3d(
            $input,
            $this->kernelSize,
            $this->stride,
            $this->padding,
            $this->ceilMode,
            $this->countIncludePad,
            $this->divisorOverride,
        );
    }
}
