<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** The distance between the vectors along the last dimension of two inputs. */
class PairwiseDistance extends Layer
{
    public function __construct(
        public readonly float $p = 2.0,
        public readonly float $eps = 1e-6,
        public readonly bool $keepdim = false,
    ) {}

    public function forward(Tensor $x1, Tensor $x2): Tensor
    {
        return Functional::pairwiseDistance($x1, $x2, $this->p, $this->eps, $this->keepdim);
    }
}
