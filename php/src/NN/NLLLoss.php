<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The negative log-likelihood of class indices, given log-probabilities. */
class NLLLoss extends Loss
{
    public function __construct(
        #[Buffer]
        public ?Tensor $weight = null,
        ?bool $sizeAverage = null,
        public readonly int $ignoreIndex = -100,
        ?bool $reduce = null,
        string $reduction = 'mean',
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::nllLoss($input, $target, $this->weight, null, $this->ignoreIndex, null, $this->reduction);
    }
}
