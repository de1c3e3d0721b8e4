<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Tensor;

/**
 * A language model.
 *
 * @internal
 */
interface Decoder
{
    public function maxTokens(): int;

    /**
     * @param Tensor $ids of shape [1, tokens]: a whole prompt at first, and then one token at a time
     * @return Tensor the score of each token that could come next
     */
    public function forward(Tensor $ids, KeyValueCache $cache): Tensor;
}
