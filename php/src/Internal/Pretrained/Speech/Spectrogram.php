<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Support\MediaFile;
use Talario\Tensor;

/**
 * A recording's features, one window at a time.
 *
 * Whisper's features are cut off 80 dB below the loudest point of the whole recording. So it is read once beforehand,
 * which also finds a damaged or overlong file before the model has run.
 *
 * @internal
 */
final class Spectrogram
{
    /** In powers of 10. */
    private const DYNAMIC_RANGE = 8.0;

    /** Four steps of 16-bit sound, which leaves room for dither. */
    private const SILENCE = 4 / 32_768;

    /** In frames. A click is shorter than a syllable, and less than a phrase is too little to judge. */
    private const SYLLABLE = 8;
    private const PHRASE = 100;

    /** In decibels. Hiss swings by 1.5 at most, and Whisper understands no speech that swings by less than 4. */
    private const STEADY = 2.0;

    /** How many frames there are. A short recording is padded to one window. */
    public readonly int $frames;

    public readonly float $seconds;

    /** How many of the frames are not padding. */
    private readonly int $recorded;

    private readonly Waveform $waveform;
    private readonly float $floor;

    /** The first window's spectrogram, which for a short recording is all of it. */
    private ?Tensor $opening = null;

    public function __construct(
        MediaFile $file,
        private readonly FeatureExtractor $extractor,
    ) {
        [$this->waveform, $peak] = [new Waveform($file, $extractor), -INF];
        for ($start = 0, $frames = 1; $start < $frames; $start += $extractor->frames) {
            $power = $extractor->logMel($this->waveform->window($start));
            $this->opening ??= $power;
            $frames = max($extractor->frames, intdiv($this->waveform->length(), $extractor->hop));
            $peak = max($peak, (float) $power[':, :' . ($frames - $start)]->amax()->item());
        }
        [$this->frames, $this->seconds] = [$frames, $this->waveform->length() / $extractor->rate];
        $this->recorded = intdiv($this->waveform->length(), $extractor->hop);
        $this->floor = $peak - self::DYNAMIC_RANGE;
    }

    /**
     * The model's input for the window that starts at this frame. It is null if that holds only silence, hum or hiss,
     * for which Whisper would invent words.
     */
    public function features(int $start): ?Tensor
    {
        $samples = $this->waveform->window($start);
        if ($samples->abs()->amax()->item() <= self::SILENCE) {
            return null;
        }
        $power = (($start === 0 ? $this->opening : null) ?? $this->extractor->logMel($samples))->clampMin($this->floor);
        if (self::isSteady($power->mean(0)[':' . max(0, $this->recorded - $start)])) {
            return null;
        }
        $isPastEnd = Tensor::arange($power->size(1), device: $power->device())->ge($this->frames - $start);
        return $power->add(4)->div(4)->maskedFill($isPastEnd, 0.0);
    }

    /** Whether the loudest syllable is hardly above the average, given each frame's level in bels. */
    private static function isSteady(Tensor $levels): bool
    {
        return (
            count($levels) >= self::PHRASE
            && (10 * (float) $levels->topk(self::SYLLABLE)[0]->amin()->sub($levels->mean())->item()) < self::STEADY
        );
    }
}
