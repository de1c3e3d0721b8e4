<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

/**
 * Keeps the last generation's context for the next. Streams that are read in turns each get their own.
 *
 * @internal
 */
final class ContextPool
{
    private ?DecodingContext $spare = null;

    public function take(TransformerModel $model, ?EncoderOutput $source): DecodingContext
    {
        [$spare, $this->spare] = [$this->spare, null];
        return $spare?->suits($model, $source) === true ? $spare : new DecodingContext($model, $source);
    }

    /** @param ?DecodingContext $context null if it failed */
    public function giveBack(?DecodingContext $context): void
    {
        $this->spare = $context;
    }
}
