<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Closure;
use Generator;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Speech\Families\Whisper;
use Talario\Internal\Pretrained\Text\EncoderOutput;
use Talario\Internal\Support\MediaFile;

/**
 * Runs Whisper over a recording, a window at a time. Each window starts where the last whole segment ended.
 *
 * @internal
 */
final class Recognizer
{
    /** The families, by `model_type`. */
    private const FAMILIES = ['whisper' => Whisper::class];

    private readonly FeatureExtractor $extractor;
    private readonly SpeechConfig $config;
    private readonly AudioEncoder $encoder;
    private readonly TextDecoder $decoder;

    public function __construct(Repository $repository)
    {
        $family = Family::find($repository, self::FAMILIES);
        $loader = $family->loader(keepsHalf: true);
        $this->extractor = new FeatureExtractor($repository, $family->spec);
        $this->config = new SpeechConfig($repository);
        $this->encoder = (new AudioEncoder($family->spec, $loader->within('encoder')))->eval();
        $this->decoder = new TextDecoder($repository, $this->config, $family->spec->decoder, $loader);
    }

    /**
     * Checks the arguments and the file at once, and runs the model as the segments are asked for.
     *
     * @param bool $needsTimes if not, a recording of one window is written without them, as in transformers
     * @return Generator<int, array{float, float, list<int>}> each segment's start and end in seconds, and its tokens
     */
    public function segments(
        MediaFile $file,
        ?string $language,
        ?string $task,
        ?int $numBeams,
        bool $needsTimes,
    ): Generator {
        [$prompt, $search] = [$this->config->prompt($language, $task), $this->decoder->search($numBeams)];
        $spectrogram = new Spectrogram($file, $this->extractor);
        $hasTimes = $needsTimes || $this->config->prefersTimestamps || $spectrogram->frames > $this->extractor->frames;
        $write = function (EncoderOutput $speech) use (&$prompt, $search, $hasTimes): array {
            // The first window with speech decides the language of all.
            $prompt = array_map(fn(?int $id): int => $id ?? $this->decoder->language($speech), $prompt);
            return $this->decoder->write($speech, $prompt, $search, $hasTimes);
        };
        return $this->windows($spectrogram, $write);
    }

    /** The code of the language in the first window with speech, or null if there is none. */
    public function language(MediaFile $file): ?string
    {
        $spectrogram = new Spectrogram($file, $this->extractor);
        for ($start = 0; $start < $spectrogram->frames; $start += $this->extractor->frames) {
            $speech = $this->speech($spectrogram, $start);
            if ($speech !== null) {
                $codes = array_flip($this->config->languages);
                return $codes === [] ? 'en' : $codes[$this->decoder->language($speech)];
            }
        }
        return null;
    }

    /**
     * @param Closure(EncoderOutput): array{list<array{int, ?int, list<int>}>, ?int} $write as `Timestamps::split()`
     * @return Generator<int, array{float, float, list<int>}>
     */
    private function windows(Spectrogram $spectrogram, Closure $write): Generator
    {
        $seconds = fn(int $frame): float => ($frame * $this->extractor->hop) / $this->extractor->rate;
        for ($start = 0; $start < $spectrogram->frames; $start = $next) {
            $speech = $this->speech($spectrogram, $start);
            [$segments, $resumed] = $speech === null ? [[], null] : $write($speech);
            unset($speech);
            $frame = fn(?int $time): int => (
                $start + ($time === null ? $this->extractor->frames : $time * WhisperSpec::STRIDE)
            );
            foreach ($segments as [$from, $to, $ids]) {
                $end = $to === null ? min($seconds($frame(null)), $spectrogram->seconds) : $seconds($frame($to));
                yield [$seconds($frame($from)), $end, $ids];
            }
            $next = $frame($resumed);
        }
    }

    /** The encoder's output for the window that starts at this frame, or null if nobody speaks in it. */
    private function speech(Spectrogram $spectrogram, int $start): ?EncoderOutput
    {
        $features = $spectrogram->features($start);
        return $features === null ? null : $this->encoder->forward($features);
    }
}
