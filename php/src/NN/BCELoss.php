<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The binary cross-entropy of probabilities. */
class BCELoss extends Loss
{
    public function __construct(
        #[Buffer]
        public ?Tensor $weight = null,
        ?bool $sizeAverage = null,
        ?bool $reduce = null,
        string $reduction = 'mean',
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::binaryCrossEntropy($input, $target, $this->weight, null, null, $this->reduction);
    }
}
