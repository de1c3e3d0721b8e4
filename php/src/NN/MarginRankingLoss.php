<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** Ranks the first input above the second where the target is 1, and below it where that is -1. */
class MarginRankingLoss extends Loss
{
    public function __construct(
        public readonly float $margin = 0.0,
        ?bool $sizeAverage = null,
        ?bool $reduce = null,
        string $reduction = 'mean',
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input1, Tensor $input2, Tensor $target): Tensor
    {
        return Functional::marginRankingLoss($input1, $input2, $target, $this->margin, reduction: $this->reduction);
    }
}
