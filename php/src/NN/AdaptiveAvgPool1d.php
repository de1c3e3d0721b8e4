<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The means of windows that bring a sequence of any size to a given one. */
class AdaptiveAvgPool1d extends Layer
{
    /** @param int|list<int> $outputSize */
    public function __construct(
        public readonly int|array $outputSize,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return Functional::adaptiveAvgPool1d($input, $this->outputSize);
    }
}
