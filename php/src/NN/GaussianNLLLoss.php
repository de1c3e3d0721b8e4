<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The negative log-likelihood of targets from normal distributions with predicted means and variances. */
class GaussianNLLLoss extends Loss
{
    public function __construct(
        public readonly bool $full = false,
        public readonly float $eps = 1e-6,
        string $reduction = 'mean',
    ) {
        parent::__construct(reduction: $reduction);
    }

    public function forward(Tensor $input, Tensor $target, Tensor|float $var): Tensor
    {
        return Functional::gaussianNllLoss($input, $target, $var, $this->full, $this->eps, $this->reduction);
    }
}
