<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Check;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * Computes Whisper's log-mel spectrogram. The Fourier transform is a convolution, so it runs on any device.
 *
 * @internal
 */
final class FeatureExtractor
{
    /** The top of the highest band, in hertz. */
    private const HIGHEST = 8000.0;

    // @mago-format-ignore-next
    /** transformers computes the filters and the sizes again. The rest concern batches. */
    private const HARMLESS = [
        'feature_extractor_type', 'mel_filters', 'n_samples', 'nb_max_frames', 'processor_class',
        'return_attention_mask',
    ];

    /** Samples a second. */
    public readonly int $rate;

    /** How many samples a frame covers, and how far apart frames are. */
    public readonly int $frameLength;
    public readonly int $hop;

    /** How many frames the model takes at a time. */
    public readonly int $frames;

    /** Of shape [2 * frequencies, 1, frame length]: the cosines and then the sines, times a Hann window. */
    private readonly Tensor $fourier;

    /** Of shape [mels, frequencies]. */
    private readonly Tensor $filters;

    public function __construct(Repository $repository, WhisperSpec $spec)
    {
        $nested = $repository->config('processor_config.json', false)->part('feature_extractor');
        $config = $nested->keys() === [] ? $repository->config('preprocessor_config.json') : $nested;
        [$this->rate, $this->frames] = [$config->size('sampling_rate', 16_000), $spec->frames];
        [$this->frameLength, $this->hop] = [$config->size('n_fft', 400), $config->size('hop_length', 160)];
        Check::between('the feature extractor', $this->hop, min(4096, $this->frames * $this->hop), [
            'n_fft' => $this->frameLength,
        ]);
        if (($config->size('chunk_length', 30) * $this->rate) !== ($this->frames * $this->hop)) {
            throw $config->unsupported('chunk_length', "the model takes {$this->frames} frames at a time");
        }
        $config->expect([
            'feature_size' => $spec->mels,
            'padding_value' => 0,
            'padding_side' => 'right',
            'dither' => 0,
        ]);
        $config->refuseOthers(self::HARMLESS);
        $this->fourier = self::fourier($this->frameLength);
        $this->filters = $this->melFilters($spec->mels);
    }

    /** The base-10 logarithm of the power in each band of each frame, of shape [mels, frames]. */
    public function logMel(Tensor $samples): Tensor
    {
        $signal = $samples->to($this->fourier->device())->reshape([1, 1, -1]);
        [$real, $imaginary] = F::conv1d($signal, $this->fourier, stride: $this->hop)[0]->chunk(2);
        return $this->filters->matmul($real->square()->add($imaginary->square()))->clampMin(1e-10)->log10();
    }

    private static function fourier(int $length): Tensor
    {
        // Angles are reduced in integers and looked up, since float32 would round the large ones badly.
        $angles = array_map(static fn(int $at): float => (2 * M_PI * $at) / $length, range(0, $length - 1));
        [$cosines, $sines] = [array_map(cos(...), $angles), array_map(sin(...), $angles)];
        $hann = Tensor::from(array_map(static fn(float $cosine): float => 0.5 - (0.5 * $cosine), $cosines));
        $steps = Tensor::arange(intdiv($length, 2) + 1)
            ->unsqueeze(1)
            ->mul(Tensor::arange($length))
            ->remainder($length);
        $waves = Tensor::from([$cosines, $sines])->indexSelect(1, $steps->flatten());
        return $waves->reshape([-1, 1, $length])->mul($hann);
    }

    /** Triangular filters of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above. */
    private function melFilters(int $mels): Tensor
    {
        $step = log(6.4) / 27;
        $top = 15 + (log(self::HIGHEST / 1000) / $step);
        $hertz = static fn(float $mel): float => $mel < 15 ? ($mel * 200) / 3 : 1000 * exp($step * ($mel - 15));
        $count = intdiv($this->frameLength, 2) + 1;
        $spacing = intdiv($this->rate, 2) / max(1, $count - 1);
        $filters = [];
        for ($band = 0; $band < $mels; $band++) {
            $edge = static fn(int $at): float => $hertz(($top * ($band + $at)) / ($mels + 1));
            [$low, $peak, $high] = [$edge(0), $edge(1), $edge(2)];
            $weight = static fn(int $at): float => (2 / ($high - $low))
            * max(0, min((($at * $spacing) - $low) / ($peak - $low), ($high - ($at * $spacing)) / ($high - $peak)));
            $filters[] = Tensor::from(array_map($weight, range(0, $count - 1)));
        }
        return Tensor::stack($filters);
    }
}
