<?php

/**
 * Serves models from PHP-FPM, and prints what a request costs, what the workers share, and how they last.
 *
 *     serve.php [--only=latency,memory,soak] [--requests=N]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Talario\Benches\Serving\Models;
use Talario\Benches\Serving\Server;
use Talario\Benches\Serving\Soak;
use Talario\Pretrained\Embedder;

require __DIR__ . '/measures.php';
require __DIR__ . '/serving/Models.php';
require __DIR__ . '/serving/Server.php';
require __DIR__ . '/serving/Soak.php';

/**
 * @param array<string, string> $ini
 * @param Closure(Server): void $work
 */
function serve(int $workers, array $ini, Closure $work): void
{
    $dir = sys_get_temp_dir() . '/talario-serve-' . bin2hex(random_bytes(4));
    mkdir($dir);
    try {
        $work(new Server($dir, $workers, $ini));
    } finally {
        exec('rm -r ' . escapeshellarg($dir));
    }
}

function latency(Server $server): void
{
    Models::pipeline(0)->save("{$server->dir}/pipeline");
    $page = static fn(string $name): Closure => static fn(): float => $server->load("{$name}.php", 1, 1)[0] / 1e6;
    ['empty' => $empty, 'predict' => $predict, 'embed' => $embed, 'forward' => $forward] = inTurns([
        'empty' => $page('empty'),
        'predict' => $page('predict'),
        'embed' => $page('embed'),
        'forward' => static fn(): float => floatval(substr($server->ask('embed.php?forward'), strlen('200 '))),
    ]);
    printf("an empty request       %7.0f us\n", $empty);
    printf("a pipeline and one row %7.0f us, %.0f more\n", $predict, $predict - $empty);
    printf("MiniLM's forward pass  %7.0f us\n", $forward);
    printf("MiniLM and a sentence  %7.0f us, %.0f more than both\n", $embed, $embed - $forward - $empty);
}

function sharing(Server $server, string $source): void
{
    $page = $source === 'the hub' ? 'embed.php' : Models::embedFromFolder($server, isPrivate: $source !== 'a folder');
    [$idle, $rate] = [$server->megabytes(), $server->load($page, $server->workers, 6)[1]];
    printf(
        "8 workers, from %-15s %5.0f MB, %.0f idle; %.0f requests a second\n",
        $source,
        $server->megabytes(),
        $idle,
        $rate,
    );
}

function soak(Server $server, int $requests): void
{
    $before = $server->workerIds();
    $soak = (new Soak($server))->run($requests);
    printf("%s, during %d saves\n", (string) json_encode($soak->counts), $soak->saves);
    printf("%d wrong, %d workers lost\n", count($soak->wrong), count(array_diff($before, $server->workerIds())));
    printf("MB after each tenth: %s\n", implode(' ', array_map(round(...), $soak->memory)));
    echo implode("\n", array_slice($soak->wrong, 0, 10));
}

/** @var array<string, string> $options */
$options = getopt('', ['only:', 'requests:']);
$parts = explode(',', $options['only'] ?? 'latency,memory,soak');
Embedder::load(Models::MINI_LM);
if (in_array('latency', $parts, true)) {
    serve(1, [], latency(...));
}
if (in_array('memory', $parts, true)) {
    foreach (['the hub', 'a folder', 'private copies'] as $source) {
        serve(8, [], static fn(Server $server): mixed => sharing($server, $source));
    }
}
if (in_array('soak', $parts, true)) {
    serve(4, Soak::INI, static fn(Server $server): mixed => soak($server, (int) ($options['requests'] ?? 100_000)));
}
