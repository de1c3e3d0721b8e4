<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** Squared error below `$beta`, and absolute error above it. */
class SmoothL1Loss extends Loss
{
    public function __construct(
        ?bool $sizeAverage = null,
        ?bool $reduce = null,
        string $reduction = 'mean',
        public readonly float $beta = 1.0,
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::smoothL1Loss($input, $target, null, null, $this->reduction, $this->beta);
    }
}
