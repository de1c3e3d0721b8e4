<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** `SmoothL1Loss` times `$delta`. */
class HuberLoss extends Loss
{
    public function __construct(
        string $reduction = 'mean',
        public readonly float $delta = 1.0,
    ) {
        parent::__construct(reduction: $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::huberLoss($input, $target, $this->reduction, $this->delta);
    }
}
