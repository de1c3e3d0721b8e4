<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Override;
use Talario\Internal\Quantized;
use Talario\NN\Buffer;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * A linear layer whose matrix is quantised, and so is not trained. `Loader` makes it.
 *
 * @internal
 */
final class QuantizedLinear extends Linear
{
    /** Bytes, with a row of blocks for each output. */
    #[Buffer]
    public Tensor $weight;

    public string $format = 'Q8_0';

    #[Override]
    public function forward(Tensor $input): Tensor
    {
        return Quantized::linear($input, $this->weight, $this->format, $this->bias);
    }
}
