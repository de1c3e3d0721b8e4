<?php

declare(strict_types=1);

namespace Talario\Internal;

use Talario\Tensor;

/** @internal */
final class Weights
{
    /**
     * PyTorch's default for a weight or a bias: uniform within one over the root of the inputs to each output.
     *
     * @param list<int> $shape
     */
    public static function uniform(array $shape, int|float $fanIn, ?string $device): Tensor
    {
        $bound = $fanIn > 0 ? 1 / sqrt($fanIn) : 0.0;
        return Tensor::zeros($shape, device: $device)->uniform_(-$bound, $bound)->requiresGrad_();
    }
}
