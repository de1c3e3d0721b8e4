<?php

/**
 * Measures Talario beside its peers, and prints the ratios. `cargo xtask bench` runs this.
 *
 *     compare.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD[:fast|memory|checkpoints|shapes],...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

const EVERYWHERE = 'tabular,mlp,cnn,gpt,tabular-odd,mlp-odd,cnn-odd,gpt-odd,mlp@32,mlp@512,mlp@128+128+37,cnn@32,gpt@4,mobile';

const LAST = 'cnn:memory,gpt:memory,gpt:checkpoints,gpt:shapes';

const ON_CPU = 'gemm1024,gemv,' . EVERYWHERE . ',resnet@8,' . LAST;

const LARGE = 'gpt2,resnet,gpt2:fast,resnet:fast,gpt2:memory,resnet:memory';

const ON_GPU = 'gemm4096,wide,' . EVERYWHERE . ',wide:fast,gpt:fast,cnn:fast,' . LARGE . ',' . LAST;

function report(string $row, Peer $peer): void
{
    [$name, $measure] = [explode(':', $row)[0], explode(':', $row)[1] ?? 'speed'];
    $figures = match ($measure) {
        'speed' => speed($name, $peer),
        'fast' => fast($name, $peer),
        'memory' => memory($name, $peer),
        'checkpoints' => $name === 'gpt' ? checkpoints() : throw new ValueError('only gpt has checkpoints'),
        'shapes' => $name === 'gpt' ? shapes() : throw new ValueError('only gpt has changing shapes'),
        default => throw new ValueError("there is no measure '{$measure}'"),
    };
    printRatios($row, $figures, in_array($measure, ['memory', 'checkpoints'], true) ? 'MB' : 'us');
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options, 'peer.py');
foreach (explode(',', $options['only'] ?? ($peer->onCpu ? ON_CPU : ON_GPU)) as $row) {
    report($row, $peer);
}
