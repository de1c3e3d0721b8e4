<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\DType;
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
     * @param ?int $padding how many of the ids are padding, or null if that is not known
     */
    public function __construct(
        public readonly Tensor $ids,
        public readonly ?Tensor $segments = null,
        public readonly ?int $padding = 0,
    ) {}

    /**
     * Drops the padding that all rows of a batch share. The width is rounded up to 8, so that few shapes occur.
     *
     * @param Tensor $samples rows of a dataset, as `samples()` gives them
     */
    public static function trimmed(Tensor $samples): self
    {
        $ids = $samples->dim() === 3 ? $samples->select(1, 0) : $samples;
        $width = min(8 * max(1, (int) ceil((int) $ids->ge(0)->any(0)->sum()->item() / 8)), $ids->size(1));
        $segments = $samples->dim() === 3 ? $samples->select(1, 1)->narrow(1, 0, $width)->clampMin(0) : null;
        return new self($ids->narrow(1, 0, $width), $segments, null);
    }

    /**
     * Joins batches that differ in their number of tokens, which is their last dimension.
     *
     * @param list<Tensor> $batches
     */
    public static function padded(array $batches, int $padding = -1): Tensor
    {
        $width = max([1, ...array_map(static fn(Tensor $batch): int => $batch->size(-1), $batches)]);
        $pad = static fn(Tensor $batch): Tensor => F::pad($batch, [0, $width - $batch->size(-1)], value: $padding);
        return $batches === [] ? Tensor::zeros([0, 1], DType::Int64) : Tensor::cat(array_map($pad, $batches));
    }

    /** As a dataset's samples: the ids, or with token types a tensor of shape [texts, 2, tokens]. */
    public function samples(): Tensor
    {
        return $this->segments === null ? $this->ids : Tensor::stack([$this->ids, $this->segments], 1);
    }

    /** How many there are, without the padding. */
    public function count(): int
    {
        return (int) $this->mask()->sum()->item();
    }

    /** True for tokens, and false for padding. */
    public function mask(): Tensor
    {
        return $this->ids->ge(0);
    }

    /** The mask in the shape that attention takes, or null if there is no padding. */
    public function attentionMask(): ?Tensor
    {
        return $this->padding === 0 ? null : $this->mask()[':, None, None, :'];
    }

    /** A decoder's input: these tokens moved one place to the right, after a start token. */
    public function shifted(int $startId): self
    {
        $ids = F::pad($this->ids, [1, 0], value: $startId)->narrow(1, 0, $this->ids->size(1));
        return new self($ids, null, $this->padding === 0 ? 0 : null);
    }
}
