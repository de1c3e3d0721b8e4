<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** Splits one dimension into several. */
class Unflatten extends Layer
{
    /** @param list<int> $unflattenedSize */
    public function __construct(
        public readonly int $dim,
        public readonly array $unflattenedSize,
    ) {}

    public function forward(Tensor $input): Tensor
    {
        return $input->unflatten($this->dim, $this->unflattenedSize);
    }
}
