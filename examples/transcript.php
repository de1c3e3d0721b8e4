<?php

/**
 * Writes subtitles for a recording, in the SubRip format. Each is printed as soon as it is known.
 *
 *     transcript.php RECORDING [LANGUAGE]
 */

declare(strict_types=1);

use Talario\Pretrained\Transcriber;

$file = $argv[1] ?? throw new InvalidArgumentException('usage: transcript.php RECORDING [LANGUAGE]');
$clock = static fn(float $at): string => sprintf('%s,%03d', gmdate('H:i:s', (int) $at), (int) round($at * 1000) % 1000);

// openai/whisper-base and openai/whisper-small are slower, and make fewer mistakes.
$transcriber = Transcriber::load('openai/whisper-tiny');
foreach ($transcriber->stream($file, language: $argv[2] ?? null) as $at => $segment) {
    printf("%d\n%s --> %s\n%s\n\n", $at + 1, $clock($segment['start']), $clock($segment['end']), $segment['text']);
}
