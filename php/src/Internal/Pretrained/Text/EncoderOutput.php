<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Tensor;

/**
 * What a decoder's cross-attention attends to. It keeps each layer's keys and values, so that they are computed once.
 *
 * @internal
 */
final class EncoderOutput
{
    /** @var array<int, array{Tensor, Tensor}> By layer. */
    private array $projected = [];

    /**
     * @param Tensor $states of shape [batch, tokens, width]
     * @param ?Tensor $mask false for padding, of shape [batch, 1, 1, tokens]
     */
    public function __construct(
        private readonly Tensor $states,
        public readonly ?Tensor $mask = null,
    ) {}

    /**
     * @param Closure(Tensor): array{Tensor, Tensor} $project computes them from the states
     * @return array{Tensor, Tensor}
     */
    public function keysAndValues(int $layer, Closure $project): array
    {
        return $this->projected[$layer] ??= $project($this->states);
    }
}
