<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Native;
use Talario\Tensor;

/**
 * A forward pass over the newest token of each of several sequences. No shape in it depends on their lengths.
 *
 * @internal
 */
final class TokenPass
{
    /**
     * @param Tensor $positions those of the tokens
     * @param Tensor $table the slot of each position of each sequence, of shape [sequences, positions]
     */
    public function __construct(
        private readonly KeyValueCache $cache,
        public readonly Tensor $positions,
        public readonly Tensor $table,
    ) {}

    /**
     * Stores a layer's new keys and values, and attends to each sequence's own.
     *
     * @param array{Tensor, Tensor, Tensor} $heads the queries, keys and values, of shape [1, heads, sequences, head width]
     */
    public function attend(int $layer, array $heads, AttentionInputs $inputs, float $scale): Tensor
    {
        $bySequence = static fn(Tensor $byHead): Tensor => $byHead[0]->transpose(0, 1);
        $attended = Native::pagedAttention(
            $bySequence($heads[0]),
            $bySequence($heads[1]),
            $bySequence($heads[2]),
            $this->cache->layer($layer),
            $this->table,
            $this->positions,
            $scale,
            $inputs->mask?->transpose(0, 1),
            $inputs->window,
        );
        return $attended->transpose(0, 1)->unsqueeze(0);
    }
}
