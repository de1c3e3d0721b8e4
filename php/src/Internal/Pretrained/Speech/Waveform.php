<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Audio;
use Talario\Internal\Handle;
use Talario\Internal\Support\MediaFile;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * A recording's samples, one window at a time. Only that window is in memory, so going back decodes the file again.
 *
 * As in transformers, a recording is padded with silence to fill one window, and then each end is mirrored by half a
 * frame. Positions here count from the start of that mirror image.
 *
 * @internal
 */
final class Waveform
{
    private Handle $recording;

    /** The samples from `$start` on that have been read. */
    private Tensor $buffer;
    private int $start = 0;

    /** How many samples were decoded, and whether those are all. */
    private int $length = 0;
    private bool $hasEnded = false;

    public function __construct(
        private readonly MediaFile $file,
        private readonly FeatureExtractor $extractor,
    ) {
        $this->rewind();
    }

    /** The samples of a window that starts at this frame. Past the end they are 0. */
    public function window(int $frame): Tensor
    {
        $start = $frame * $this->extractor->hop;
        if ($start < $this->start) {
            $this->rewind();
        }
        $size = (($this->extractor->frames - 1) * $this->extractor->hop) + $this->extractor->frameLength;
        // Reading further shows whether the recording ends with this window.
        $this->read($start + $size + (2 * $this->extractor->frameLength) - $this->start - count($this->buffer));
        $this->buffer = $this->buffer[($start - $this->start) . ':'];
        $this->start = $start;
        return F::pad($this->buffer, [0, $size - count($this->buffer)]);
    }

    /** How many samples are known so far. They reach past the last window that was asked for, unless they end in it. */
    public function length(): int
    {
        return $this->length;
    }

    private function rewind(): void
    {
        $this->recording = Audio::open($this->file->source, $this->file->isPath, $this->extractor->rate);
        [$this->buffer, $this->start] = [Tensor::zeros([0], device: 'cpu'), 0];
        [$this->length, $this->hasEnded] = [0, false];
    }

    private function read(int $count): void
    {
        if ($this->hasEnded || $count <= 0) {
            return;
        }
        $samples = Audio::read($this->recording, $count);
        [$isFirst, $this->hasEnded] = [$this->length === 0, count($samples) < $count];
        $this->length += count($samples);
        $silence = max(0, ($this->extractor->frames * $this->extractor->hop) - $this->length);
        $padded = F::pad(Tensor::cat([$this->buffer, $samples]), [0, $silence])->unsqueeze(0);
        $half = intdiv($this->extractor->frameLength, 2);
        $this->buffer = F::pad($padded, [$isFirst ? $half : 0, $this->hasEnded ? $half : 0], 'reflect')[0];
    }
}
