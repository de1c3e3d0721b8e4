<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Resizes the dimensions after the batch and the channels, as `Functional::interpolate` does. */
class Upsample extends Layer
{
    /**
     * @param int|list<int>|null $size
     * @param float|list<float>|null $scaleFactor
     */
    public function __construct(
        public readonly int|array|null $size = null,
        public readonly float|array|null $scaleFactor = null,
        public readonly string $mode = 'nearest',
        public readonly ?bool $alignCorners = null,
        public readonly ?bool $recomputeScaleFactor = null,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::interpolate(
            $input,
            $this->size,
            $this->scaleFactor,
            $this->mode,
            $this->alignCorners,
            $this->recomputeScaleFactor,
        );
    }
}
