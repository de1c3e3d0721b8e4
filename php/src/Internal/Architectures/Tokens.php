<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Tensor;

/**
 * A batch of texts, as an encoder takes it.
 *
 * @internal
 */
final class Tokens
{
    /**
     * @param Tensor $ids of shape [texts, tokens], with -1 after each text's end
     * @param ?Tensor $segments 1 for the tokens of the second text of a pair
     */
    public function __construct(
        public readonly Tensor $ids,
        public readonly ?Tensor $segments,
        public readonly bool $isPadded,
    ) {}

    /** Some rows of a dataset, less the padding that all of them have. Few widths mean few plans. */
    public static function trimmed(Tensor $ids): self
    {
        $width = 8 * (int) ceil((int) $ids->ge(0)->any(0)->sum()->item() / 8);
        return new self($ids->narrow(1, 0, min(max($width, 1), $ids->size(1))), null, true);
    }

    public function mask(): Tensor
    {
        return $this->ids->ge(0);
    }
}
