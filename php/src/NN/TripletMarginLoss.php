<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** Draws an anchor nearer to a positive than to a negative, by `$margin`. */
class TripletMarginLoss extends Loss
{
    public function __construct(
        public readonly float $margin = 1.0,
        public readonly float $p = 2.0,
        public readonly float $eps = 1e-6,
        public readonly bool $swap = false,
        ?bool $sizeAverage = null,
        ?bool $reduce = null,
        string $reduction = 'mean',
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $anchor, Tensor $positive, Tensor $negative): Tensor
    {
        return Functional::tripletMarginLoss(
            $anchor,
            $positive,
            $negative,
            $this->margin,
            $this->p,
            $this->eps,
            $this->swap,
            reduction: $this->reduction,
        );
    }
}
