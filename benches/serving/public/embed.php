<?php

/** Loads MiniLM, and embeds a sentence. With `?forward`, it gives the median seconds of doing that again. */

declare(strict_types=1);

namespace Talario\Benches\Serving;

use Talario\Pretrained\Embedder;

$embedder = Embedder::load(
    array_key_exists('folder', $_GET)
        ? (string) getenv('TALARIO_SERVED') . '/minilm'
        : 'sentence-transformers/all-MiniLM-L6-v2',
);
$embed = static fn(): string => $embedder
    ->embed('A worker keeps the model warm between one request and the next.')
    ->toBytes();
$time = static function () use ($embed): float {
    $start = hrtime(true);
    $embed();
    return (hrtime(true) - $start) / 1e9;
};
if (array_key_exists('forward', $_GET)) {
    $times = array_map($time, range(0, 100));
    sort($times);
    echo $times[50];
} else {
    echo hash('xxh128', $embed());
}
