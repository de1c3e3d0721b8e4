<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * A batch of tokenized texts.
 *
 * @internal
 */
final class Tokens
{
    /**
     * @param Tensor $ids of shape [texts, tokens], padded with -1
     * @param ?Tensor $segments the token types, which tell the two texts of a pair apart
     */
    public function __construct(
        public readonly Tensor $ids,
        public readonly ?Tensor $segments,
        public readonly bool $isPadded,
    ) {}

    /** Drops the padding that all rows of a batch share. The width is rounded up to 8, so that few shapes occur. */
    public static function trimmed(Tensor $ids): self
    {
        $width = 8 * (int) ceil((int) $ids->ge(0)->any(0)->sum()->item() / 8);
        return new self($ids->narrow(1, 0, min(max($width, 1), $ids->size(1))), null, true);
    }

    /** True for tokens, and false for padding. */
    public function mask(): Tensor
    {
        return $this->ids->ge(0);
    }

    /** The mask in the shape that attention takes, or null if there is no padding. */
    public function attentionMask(): ?Tensor
    {
        return $this->isPadded ? $this->mask()[':, None, None, :'] : null;
    }

    /** A decoder's input: these tokens moved one place to the right, after a start token. */
    public function shifted(int $startId): self
    {
        $ids = F::pad($this->ids, [1, 0], value: $startId)->narrow(1, 0, $this->ids->size(1));
        return new self($ids, null, $this->isPadded);
    }
}
