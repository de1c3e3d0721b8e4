<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Pretrained\MediaFile;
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

    /** How many frames there are. A short recording is padded to one window. */
    public readonly int $frames;

    public readonly float $seconds;

    private readonly Waveform $waveform;
    private readonly float $floor;

    public function __construct(
        MediaFile $file,
        private readonly FeatureExtractor $extractor,
    ) {
        [$this->waveform, $peak] = [new Waveform($file, $extractor), -INF];
        for ($start = 0, $frames = 1; $start < $frames; $start += $extractor->frames) {
            $levels = $extractor->logMel($this->waveform->window($start))->amax(0);
            $frames = max($extractor->frames, intdiv($this->waveform->length(), $extractor->hop));
            $peak = max($peak, (float) $levels[':' . ($frames - $start)]->amax()->item());
        }
        [$this->frames, $this->seconds] = [$frames, $this->waveform->length() / $extractor->rate];
        $this->floor = $peak - self::DYNAMIC_RANGE;
    }

    /** The model's input for the window that starts at this frame, or null if that is silent. */
    public function features(int $start): ?Tensor
    {
        $samples = $this->waveform->window($start);
        if ($samples->abs()->amax()->item() <= self::SILENCE) {
            return null;
        }
        $features = $this->extractor->logMel($samples)->clampMin($this->floor)->add(4)->div(4);
        $isPastEnd = Tensor::arange($features->size(1), device: $features->device())->ge($this->frames - $start);
        return $features->maskedFill($isPastEnd, 0.0);
    }

    /** How many decibels the window's loudest frame is above its average one. Speech swings, and a hum or hiss does not. */
    public function swing(Tensor $features, int $start): float
    {
        $recorded = (int) (($this->seconds * $this->extractor->rate) / $this->extractor->hop) - $start;
        $levels = $features->mean(0)[':' . max(1, $recorded)];
        // A step of 1 in the features is a factor of 10^4 in power.
        return 40 * (float) $levels->amax()->sub($levels->mean())->item();
    }
}
