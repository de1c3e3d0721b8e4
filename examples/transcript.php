<?php

/**
 * Writes subtitles for a recording, in the SubRip format. Each is printed as soon as it is known.
 *
 *     transcript.php RECORDING [LANGUAGE]
 */

declare(strict_types=1);

use Talario\Pretrained\Transcriber;

if ($argc < 2) {
    fwrite(STDERR, "usage: transcript.php RECORDING [LANGUAGE]\n");
    exit(2);
}
$clock = static fn(float $seconds): string => gmdate('H:i:s', (int) $seconds)
    . sprintf(',%03d', (int) round($seconds * 1000) % 1000);

// openai/whisper-base and openai/whisper-small are slower, and make fewer mistakes.
$transcriber = Transcriber::load('openai/whisper-tiny');
foreach ($transcriber->stream($argv[1], language: $argv[2] ?? null) as $at => $segment) {
    printf("%d\n%s --> %s\n%s\n\n", $at + 1, $clock($segment['start']), $clock($segment['end']), $segment['text']);
}
