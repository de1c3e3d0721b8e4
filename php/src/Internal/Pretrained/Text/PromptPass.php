<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Tensor;

/**
 * A forward pass over consecutive tokens of one prompt, whose earlier tokens are in the cache.
 *
 * @internal
 */
final class PromptPass
{
    /**
     * @param Tensor $positions those of the tokens
     * @param int $firstSlot that of the first token. The others follow it.
     * @param ?Tensor $slots those of the whole prompt up to the last token, or null if no token comes before the first
     */
    public function __construct(
        private readonly KeyValueCache $cache,
        public readonly Tensor $positions,
        private readonly int $firstSlot,
        private readonly ?Tensor $slots,
    ) {}

    /**
     * Stores a layer's new keys and values, each of shape [1, heads, tokens, head width].
     *
     * @return array{Tensor, Tensor} the same for the whole prompt so far
     */
    public function append(int $layer, Tensor $keys, Tensor $values): array
    {
        $stored = $this->cache->layer($layer)->narrow(3, 0, $keys->size(3));
        $stored->narrow(2, $this->firstSlot, $keys->size(2))->copy_(Tensor::cat([$keys, $values]));
        $all = $this->slots === null ? null : $stored->indexSelect(2, $this->slots);
        return $all === null ? [$keys, $values] : [$all->narrow(0, 0, 1), $all->narrow(0, 1, 1)];
    }
}
