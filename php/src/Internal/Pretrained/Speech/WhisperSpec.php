<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * The architecture of a Whisper model: an encoder of spectrograms, and a decoder that writes text.
 *
 * @internal
 */
final class WhisperSpec
{
    /** The encoder has one position for this many frames of the spectrogram. */
    public const STRIDE = 2;

    /** How many frames the model takes at a time. */
    public readonly int $frames;

    /** @param int $mels the spectrogram's number of frequency bands */
    public function __construct(
        public readonly int $mels,
        public readonly TransformerSpec $encoder,
        public readonly TransformerSpec $decoder,
    ) {
        $this->frames = self::STRIDE * $encoder->maxTokens;
    }
}
