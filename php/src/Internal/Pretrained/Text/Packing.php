<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\DType;
use Talario\Tensor;

/**
 * Lays a batch's tokens end to end, without its padding. Nearly all of a layer's work is done for each token on its
 * own, so only attention needs the padded form. No result changes by a bit.
 *
 * @internal
 */
final class Packing
{
    /** The packed length is rounded up to this, so that few shapes occur. */
    private const STEP = 16;

    /** The copies take a few percent of a layer's time, so packing must save this share of the rows. */
    private const LEAST_SAVING = 1 / 16;

    /** For each place in the padded batch, its packed row. Padding repeats the token before it. */
    private readonly Tensor $rows;

    /** For each packed row, its place in the padded batch. */
    private readonly Tensor $places;

    /** @param Tensor $mask false for padding, of shape [texts, tokens] */
    private function __construct(Tensor $mask, int $length)
    {
        $rows = $mask->flatten()->cumsum(0)->sub(1);
        $places = Tensor::arange(count($rows), device: $mask->device())->mul($mask->flatten());
        $this->places = Tensor::zeros([$length], DType::Int64, $mask->device())->indexAdd(0, $rows, $places);
        $this->rows = $rows->reshape($mask->shape());
    }

    /** Null if there is too little padding. */
    public static function of(Tokens $tokens): ?self
    {
        $all = $tokens->ids->numel();
        $length = self::STEP * (int) ceil(($all - ($tokens->padding ?? 0)) / self::STEP);
        return $length > ($all * (1 - self::LEAST_SAVING)) ? null : new self($tokens->mask(), $length);
    }

    /** From [texts, tokens, width] to [1, rows, width]. */
    public function pack(Tensor $padded): Tensor
    {
        return $padded->flatten(0, 1)->indexSelect(0, $this->places)->unsqueeze(0);
    }

    public function unpack(Tensor $packed): Tensor
    {
        return $packed[0]->indexSelect(0, $this->rows->flatten())->unflatten(0, $this->rows->shape());
    }

    /** Each text's first token, of shape [texts, 1, width]. */
    public function firsts(Tensor $packed): Tensor
    {
        return $packed[0]->indexSelect(0, $this->rows->select(1, 0))->unsqueeze(1);
    }
}
