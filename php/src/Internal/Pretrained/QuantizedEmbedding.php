<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Override;
use Talario\Internal\Quantized;
use Talario\NN\Buffer;
use Talario\NN\Embedding;
use Talario\Tensor;

/**
 * A table of embeddings that is quantised, and so is not trained. `Loader` makes it.
 *
 * @internal
 */
final class QuantizedEmbedding extends Embedding
{
    /** Bytes, with a row of blocks for each index. */
    #[Buffer]
    public Tensor $weight;

    public string $format = 'Q8_0';

    #[Override]
    public function forward(Tensor $input): Tensor
    {
        return Quantized::embedding($input, $this->weight, $this->format);
    }
}
