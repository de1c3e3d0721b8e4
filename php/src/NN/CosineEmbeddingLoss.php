<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** Draws two vectors together in angle where the target is 1, and apart where it is -1. */
class CosineEmbeddingLoss extends Loss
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
        return Functional::cosineEmbeddingLoss($input1, $input2, $target, $this->margin, reduction: $this->reduction);
    }
}
