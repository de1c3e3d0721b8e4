<?php

/**
 * Measures Talario beside its peers, and prints the ratios. `cargo xtask bench` runs this.
 *
 *     compare.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD[:fast|memory|shapes],...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Talario\Engine;
use ValueError;

require __DIR__ . '/measures.php';

const EVERYWHERE = 'tabular,mlp,cnn,gpt,tabular-odd,mlp-odd,cnn-odd,gpt-odd,mlp@32,mlp@512,mlp@128+128+37,cnn@32,gpt@4,mobile';

const LAST = 'cnn:memory,gpt:memory,gpt:shapes';

const ON_CPU = 'gemm1024,gemv,' . EVERYWHERE . ',' . LAST;

const ON_GPU = 'gemm4096,wide,' . EVERYWHERE . ',wide:fast,gpt:fast,cnn:fast,' . LAST;

function report(string $row, Peer $peer): void
{
    [$name, $measure] = [explode(':', $row)[0], explode(':', $row)[1] ?? 'speed'];
    $figures = match ($measure) {
        'speed' => speed($name, $peer),
        'fast' => fast($name, $peer),
        'memory' => memory($name, $peer),
        'shapes' => $name === 'gpt' ? shapes() : throw new ValueError('only gpt has changing shapes'),
        default => throw new ValueError("there is no measure '{$measure}'"),
    };
    [$ours, $unit] = [array_shift($figures) ?? NAN, $measure === 'memory' ? 'MB' : 'us'];
    foreach (array_filter($figures) as $other => $theirs) {
        printf("%-16s %10.1f %s  %-9s %10.1f %s %6.2fx\n", $row, $ours, $unit, $other, $theirs, $unit, $theirs / $ours);
    }
}

/** @param array<string, string> $options */
function main(array $options): void
{
    Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
    Engine::setThreads((int) ($options['threads'] ?? 0));
    $device = array_column(Engine::devices(), null, 'id')[Engine::defaultDevice()];
    $peer = new Peer($options['python'] ?? 'python3', $device['id'] === 'cpu', SECONDS_PER_RUN);
    printf("Talario on %s, PHP %s, %d threads\n", $device['name'], PHP_VERSION, Engine::threads());
    printf("%s\n\n%-16s %13s  %-23s %7s\n", $peer->ask('describe'), 'workload', 'Talario', 'against', 'ratio');
    foreach (explode(',', $options['only'] ?? ($peer->onCpu ? ON_CPU : ON_GPU)) as $row) {
        report($row, $peer);
    }
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
main($options);
