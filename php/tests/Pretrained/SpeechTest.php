<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use SplFileInfo;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\NN\Functional as F;
use Talario\Pretrained\Transcriber;
use Talario\Tensor;

final class SpeechTest extends MediaCase
{
    private const WHISPER = self::MEDIA . '/whisper';

    public static function recordings(): iterable
    {
        foreach (self::models('transcribe') as $short => [$name, $cases]) {
            foreach ($cases as $at => $case) {
                yield "{$short} {$at}" => [$name, $case];
            }
        }
    }

    /** @dataProvider recordings */
    public function testTextsTimesAndLanguagesAreThoseOfTransformers(string $name, array $case): void
    {
        $audio = array_key_exists('file', $case)
            ? new SplFileInfo(self::MEDIA . "/recordings/{$case['file']}")
            : self::wav(self::buzz($case['samples']));
        $options = $case['options'] + ['language' => null, 'task' => null, 'num_beams' => null];
        $arguments = [$audio, $options['language'], $options['task'], $options['num_beams']];
        $transcriber = Transcriber::load($name);
        self::assertSame($case['text'], $transcriber->transcribe(...$arguments));
        self::assertEqualsWithDelta($case['segments'], $transcriber->segments(...$arguments), 1e-6);
        self::assertSame($case['language'], "<|{$transcriber->detectLanguage($audio)}|>");
    }

    public function testSilenceHasNoTextAndDelaysWhatFollows(): void
    {
        $transcriber = Transcriber::load(self::WHISPER);
        foreach ([1, 32_000, 100_000] as $count) {
            $dither = self::wav(array_map(static fn($at) => ($at % 3) - 1, range(1, $count)));
            self::assertSame(['', [], null], [
                $transcriber->transcribe($dither),
                $transcriber->segments($dither),
                $transcriber->detectLanguage($dither),
            ]);
        }
        $after = static fn($windows) => $transcriber->segments(self::wav([
            ...array_fill(0, (32_000 * $windows) + 800, 0),
            ...self::buzz(40_000),
        ]));
        $later = static fn($one) => ['start' => $one['start'] + 4, 'end' => $one['end'] + 4] + $one;
        self::assertNotSame([], $after(1));
        self::assertEqualsWithDelta(array_map($later, $after(1)), $after(3), 1e-9);
    }

    public function testHumAndHissHaveNoTextUnlessSomethingRisesAboveThem(): void
    {
        $transcriber = Transcriber::load(self::WHISPER);
        $word = F::pad(Tensor::from(self::buzz(3000))->div(8192), [9000, 12_000]);
        foreach ([Tensor::randn([24_000])->mul(0.01), Tensor::arange(24_000)->mul(0.02)->cos()->mul(0.3)] as $noise) {
            self::assertSame('', $transcriber->transcribe(self::wav($noise->toArray())));
            self::assertNotSame('', $transcriber->transcribe(self::wav($noise->add($word)->toArray())));
        }
    }

    public function testMemoryDoesNotGrowWithTheRecording(): void
    {
        [$transcriber, $peaks] = [Transcriber::load(self::WHISPER), []];
        foreach ([3, 3, 30] as $windows) {
            $audio = self::wav(array_merge(...array_fill(0, $windows, self::buzz(32_000))));
            Engine::resetPeakMemoryStats();
            $segments = $transcriber->segments($audio);
            $peaks[] = Engine::stats()['peakBytes'];
        }
        self::assertGreaterThan(56, end($segments)['end']);
        self::assertLessThan(1.2 * $peaks[1], $peaks[2]);
    }

    public function testTheExampleWritesSubtitles(): void
    {
        $arguments = [self::ROOT . '/examples/transcript.php', self::MEDIA . '/recordings/speech.mp3', 'en'];
        [$status, $output] = self::php($arguments);
        self::assertSame(0, $status, $output);
        self::assertMatchesRegularExpression(
            '/^1\n00:00:00,000 --> 00:00:0\d,\d\d0\nThe .* on Monday\.\n\n2\n/',
            $output,
        );
    }

    public function testARecordingOfOneSampleIsRead(): void
    {
        $transcriber = Transcriber::load(self::WHISPER);
        self::assertSame(
            $transcriber->transcribe(self::wav([9000, ...array_fill(0, 999, 0)])),
            $transcriber->transcribe(self::wav([9000])),
        );
    }

    public function testBadArgumentsAreRefusedBeforeAnySegment(): void
    {
        [$transcriber, $audio] = [Transcriber::load(self::WHISPER), self::wav(self::buzz(100_000))];
        $cases = [
            "no language 'klingon'; it has de, en, fr" => ['language' => 'klingon'],
            'task' => ['task' => 'sing'],
            'numBeams' => ['numBeams' => 0],
        ];
        foreach ($cases as $message => $arguments) {
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => $transcriber->stream($audio, ...$arguments),
            );
        }
        self::assertThrows(
            FileException::class,
            'cut short',
            static fn() => $transcriber->stream(substr($audio, 0, -900)),
        );
    }

    public function testAFineTunedModelNeedsNoTokenizerJson(): void
    {
        $vocabulary = json_decode(file_get_contents(self::WHISPER . '/tokenizer.json'), true)['model']['vocab'];
        $files = [
            'tokenizer.json' => null,
            'vocab.json' => json_encode($vocabulary),
            'merges.txt' => "#version: 0.2\n",
        ];
        $settings = ['language' => 'german', 'task' => 'transcribe', 'forced_decoder_ids' => null];
        $folder = $this->edited('../media/whisper', $files + ['generation_config.json' => $settings]);
        $audio = self::wav(self::buzz(9000));
        self::assertSame(
            Transcriber::load(self::WHISPER)->transcribe($audio, 'de'),
            Transcriber::load($folder)->transcribe($audio),
        );
    }

    public function testAnEnglishModelTakesNoOtherLanguage(): void
    {
        $changes = ['is_multilingual' => false, 'forced_decoder_ids' => null];
        $transcriber = Transcriber::load($this->copy('../media/whisper', $changes, 'generation_config.json'));
        $audio = self::wav(self::buzz(9000));
        self::assertSame('en', $transcriber->detectLanguage($audio));
        self::assertSame($transcriber->transcribe($audio), $transcriber->transcribe($audio, 'English'));
        self::assertThrows(
            ArgumentException::class,
            'only English',
            static fn() => $transcriber->transcribe($audio, 'de'),
        );
    }

    /**
     * @testWith ["config.json", "model_type", "wav2vec2", "it may be whisper"]
     *           ["generation_config.json", "no_speech_threshold", 0.5, ""]
     *           ["generation_config.json", "no_timestamps_token_id", 9999, ""]
     *           ["generation_config.json", "stop_strings", ["a"], ""]
     *           ["generation_config.json", "hotwords", ["a"], ""]
     *           ["preprocessor_config.json", "chunk_length", 3, ""]
     *           ["preprocessor_config.json", "dither", 0.1, ""]
     */
    public function testOtherFamiliesAndSettingsAreRefusedByName(
        string $file,
        string $key,
        mixed $value,
        string $advice,
    ): void {
        $load = fn() => Transcriber::load($this->copy('../media/whisper', [$key => $value], $file));
        self::assertThrows(FileException::class, $advice === '' ? $key : $advice, $load);
    }
}
