<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Audio;
use Talario\Tensor;

/** Decoding and resampling, apart from any model. */
final class RecordingTest extends MediaCase
{
    /**
     * @testWith ["tone.flac", 0.002]
     *           ["tone.ogg", 0.02]
     *           ["tone.mp3", 0.04]
     */
    public function testEachFormatGivesItsTone(string $name, float $tolerance): void
    {
        $samples = self::read(self::file($name));
        self::assertTone($samples, $tolerance);
        self::assertEqualsWithDelta(16_000, count($samples), 420);
        $recording = Audio::open(self::MEDIA . "/recordings/{$name}", true, 16_000);
        $pieces = array_map(static fn($count) => Audio::read($recording, $count), [1, 0, 4097, 50_000, 9]);
        self::assertSame($samples->toBytes(), Tensor::cat($pieces)->toBytes());
    }

    /**
     * @testWith [8000]
     *           [11025]
     *           [16000]
     *           [16001]
     *           [44100]
     *           [192000]
     */
    public function testAnyRateIsResampledInStepAndChannelsAreAveraged(int $rate): void
    {
        $tone = static fn($hertz) => Tensor::arange($rate)
            ->mul($hertz)
            ->remainder($rate)
            ->mul((2 * M_PI) / $rate)
            ->sin();
        // The second channel has what lies above the new rate's reach, and must not fold back.
        $channels = [$tone(440), $tone(12_000)->mul($rate > 24_000 ? 1 : 0)];
        $samples = self::read(self::wav(Tensor::stack($channels, 1)->flatten()->toArray(), $rate, 2));
        self::assertCount(16_000, $samples);
        self::assertTone($samples, 0.002);
    }

    public function testALengthThatIsUnknownOrGuessedCutsNothingOff(): void
    {
        self::assertGreaterThanOrEqual(16_000, count(self::read(self::file('fading.mp3'))));
        self::assertGreaterThanOrEqual(32_000, count(self::read(str_repeat(self::file('tone.mp3'), 2))));
        $piped = substr_replace(self::wav(self::buzz(5000)), pack('V', 0x7fff_f000), 40, 4);
        self::assertCount(5000, self::read(substr_replace($piped, pack('V', 0x7fff_f024), 4, 4)));
    }

    public function testWhatCannotBeReadIsRefusedWithItsCause(): void
    {
        [$wav, $flac, $ogg] = [self::wav(self::buzz(16_000)), self::file('tone.flac'), self::file('tone.ogg')];
        // A day and an hour, at 1,000 samples a second.
        $long = substr_replace(self::wav([1], 1000), pack('V', 2 * 25 * 3_600_000), 40, 4);
        $cases = [
            ['not a WAV, FLAC, MP3 or Ogg Vorbis', ''],
            ['not a WAV, FLAC, MP3 or Ogg Vorbis', file_get_contents(self::pictures()[0])],
            ['Opus is not supported', self::file('tone.opus')],
            ['it is empty', self::wav([])],
            ['cut short: it has 8478 of its 16000 samples', substr($wav, 0, 17_000)],
            ['cut short', substr($flac, 0, -2000)],
            ['cut short', substr($ogg, 0, -1000)],
            ['damaged', substr_replace($flac, 'damage', 4000, 6)],
            ['NaN', self::wav([0.5, NAN])],
            ['sample rate is 10 Hz', self::wav([1, 2], 10)],
            ['limit of 24 hours', substr_replace($long, pack('V', (2 * 25 * 3_600_000) + 36), 4, 4)],
        ];
        foreach ($cases as [$message, $bytes]) {
            self::assertThrows(FileException::class, $message, static fn() => self::read($bytes));
        }
        foreach ([self::MEDIA, self::MEDIA . '/absent.wav'] as $path) {
            self::assertThrows(
                FileException::class,
                "cannot read {$path}",
                static fn() => Audio::open($path, true, 16_000),
            );
        }
    }

    public function testRandomDamageGivesSoundOrAFileException(): void
    {
        mt_srand(1);
        $files = [self::wav(self::buzz(900)), ...array_map(self::file(...), ['tone.flac', 'tone.ogg', 'tone.mp3'])];
        for ($round = 0; $round < 400; $round++) {
            $bytes = $files[$round % 4];
            // Headers get half of it.
            $bytes[mt_rand(0, mt_rand(0, 1) === 1 ? 60 : strlen($bytes) - 1)] = chr(mt_rand(0, 255));
            try {
                self::assertTrue(self::read($bytes)->isfinite()->all()->item());
            } catch (FileException $error) {
                self::assertStringStartsWith('cannot read the recording: ', $error->getMessage());
            }
        }
    }

    /** That they are 440 Hz at half of full scale, in phase from the start. The ends fade. */
    private static function assertTone(Tensor $samples, float $tolerance): void
    {
        $expected = Tensor::arange(16_000)
            ->mul(440)
            ->remainder(16_000)
            ->mul(M_PI / 8000)
            ->sin()
            ->mul(0.5);
        self::assertLessThan($tolerance, $samples['1000:15000']->sub($expected['1000:15000'])->abs()->amax()->item());
    }

    private static function read(string $bytes): Tensor
    {
        return Audio::read(Audio::open($bytes, false, 16_000), 1 << 20);
    }

    private static function file(string $name): string
    {
        return file_get_contents(self::MEDIA . "/recordings/{$name}");
    }
}
