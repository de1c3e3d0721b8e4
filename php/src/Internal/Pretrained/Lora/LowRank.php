<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * What LoRA adds to one linear layer's output (Hu et al., 2021).
 *
 * @internal
 */
final class LowRank extends Module
{
    /**
     * @param Tensor $a of shape [rank, inputs]
     * @param Tensor $b of shape [outputs, rank]
     */
    public function __construct(
        public readonly Tensor $a,
        public readonly Tensor $b,
        private readonly float $scale,
        private readonly float $dropout,
    ) {}

    public function forward(Tensor $x): Tensor
    {
        $x = $this->training() && $this->dropout > 0 ? F::dropout($x, $this->dropout) : $x;
        return F::linear(F::linear($x, $this->a)->mul($this->scale), $this->b);
    }
}
