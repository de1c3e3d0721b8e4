<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Override;
use Talario\Internal\Modules\Hooks;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * Stands in for a frozen layer, whether its weights are floats, 16-bit or quantised. It has no weight of its own.
 *
 * @internal
 */
final class LoraLinear extends Linear
{
    public function __construct(
        private readonly Linear $base,
        private readonly LowRank $update,
    ) {}

    #[Override]
    public function forward(Tensor $input): Tensor
    {
        return Hooks::call($this->base, $input)->add(Hooks::call($this->update, $input));
    }
}
