<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The negative log-likelihood of counts from Poisson distributions. */
class PoissonNLLLoss extends Loss
{
    public function __construct(
        public readonly bool $logInput = true,
        public readonly bool $full = false,
        ?bool $sizeAverage = null,
        public readonly float $eps = 1e-8,
        ?bool $reduce = null,
        string $reduction = 'mean',
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $logInput, Tensor $target): Tensor
    {
        return Functional::poissonNllLoss(
            $logInput,
            $target,
            $this->logInput,
            $this->full,
            eps: $this->eps,
            reduction: $this->reduction,
        );
    }
}
