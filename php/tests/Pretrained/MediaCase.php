<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

/** Tests of images and speech, against what record_media.py recorded. */
abstract class MediaCase extends PublishedCase
{
    protected const MEDIA = __DIR__ . '/../fixtures/media';

    protected static function media(string $key): mixed
    {
        return json_decode(file_get_contents(self::MEDIA . '.json'), true)[$key];
    }

    /** Each model with its recorded results: the tiny ones, and with TALARIO_TEST_ALL_MODELS=1, the real ones. */
    protected static function models(string $task): iterable
    {
        foreach (self::media($task) as $name => $expected) {
            if (!str_contains($name, '/') || getenv('TALARIO_TEST_ALL_MODELS')) {
                yield $name => [str_contains($name, '/') ? $name : self::MEDIA . "/{$name}", $expected];
            }
        }
    }

    protected static function pictures(): array
    {
        return array_map(static fn($name) => self::TINY . "/images/{$name}", self::media('images'));
    }

    /** A WAV file of 16-bit levels, or of floats. */
    protected static function wav(array $samples, int $rate = 16_000, int $channels = 1): string
    {
        [$format, $width, $code] = is_float($samples[0] ?? 0) ? [3, 4, 'g*'] : [1, 2, 'v*'];
        $data = pack($code, ...$samples);
        $block = $channels * $width;
        $header = pack('a8VvvVVvv', 'WAVEfmt ', 16, $format, $channels, $rate, $rate * $block, $block, 8 * $width);
        return pack('a4V', 'RIFF', 36 + strlen($data)) . $header . pack('a4V', 'data', strlen($data)) . $data;
    }

    /** The levels of record_media.py's `buzz`. */
    protected static function buzz(int $count): array
    {
        $level = static function (int $at): int {
            $step = intdiv($at, 1600);
            return ((($at * (3 + (($step * $step) % 41))) % 256) - 128) * (8 + (($step * 37) % 90));
        };
        return array_map($level, range(0, $count - 1));
    }
}
