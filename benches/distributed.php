<?php

/**
 * `gpt` on several processes of one host, beside PyTorch's DistributedDataParallel. Each process has the workload's
 * batch, so perfect scaling keeps the time of a step. It needs Open MPI, and Python with torch.
 *
 *     distributed.php [--python=PROGRAM] [--extension=FILE] [--device=NAME] [--processes=N] [--threads=N] [--steps=N] [--runs=N]
 */

declare(strict_types=1);

namespace Talario\Benches;

use RuntimeException;
use Talario\Dataset;
use Talario\Distributed\World;
use Talario\Engine;
use Talario\NN\Functional as F;
use Talario\Optim\Adam;
use Talario\Tensor;
use Talario\Trainer;

require_once __DIR__ . '/../php/autoload.php';
require __DIR__ . '/Gpt.php';
require __DIR__ . '/report.php';

const ROWS = 16;

/** Steps that are not timed. */
const WARM_UP = 3;

/** The seconds of a step, as one of the processes. With one shard, each takes its steps without the others. */
function timeTrainer(int $shards, int $steps): float
{
    $world = World::join();
    [$model, $times, $rows] = [new Gpt(256), [], $shards * ROWS];
    $tokens = static fn(): Tensor => Tensor::randint(Gpt::VOCABULARY, [(WARM_UP + $steps + 1) * $rows, Gpt::CONTEXT]);
    $model->registerForwardPreHook(static function () use (&$times): void {
        $times[] = hrtime(true) / 1e9;
    });
    $loss = static fn(Tensor $logits, Tensor $labels): Tensor => F::crossEntropy($logits, $labels->flatten());
    $trainer = new Trainer($model, new Adam($model->parameters()), $loss, progress: false, world: $world);
    $trainer->fit(Dataset::fromTensors($tokens(), $tokens()), batchSize: $rows, shards: $shards);
    $seconds = Tensor::from(($times[WARM_UP + $steps] - $times[WARM_UP]) / $steps);
    return (float) $world->allReduce($seconds, 'max')->item();
}

/** The seconds of an all-reduce of the model's size, with nothing to hide it behind. */
function timeAllReduce(int $steps): float
{
    $world = World::join();
    $size = array_sum(array_map(static fn(Tensor $each): int => $each->numel(), (new Gpt(256))->parameters()));
    $gradients = $world->allReduce($world->allReduce(Tensor::zeros([$size])));
    $start = hrtime(true);
    for ($step = 0; $step < $steps; $step++) {
        $world->allReduce($gradients);
    }
    return ((hrtime(true) - $start) / 1e9) / $steps;
}

/** @param list<string> $command whose first process prints seconds */
function launch(int $processes, array $command): float
{
    $mpirun = ['mpirun', '--allow-run-as-root', '--oversubscribe', '--bind-to', 'none', '-n', (string) $processes];
    $printed = exec(implode(' ', array_map(escapeshellarg(...), [...$mpirun, ...$command])));
    return is_numeric($printed) ? 1e3 * floatval($printed) : throw new RuntimeException("{$command[0]} has failed");
}

/**
 * @param array<string, array{int, list<string>}> $contestants each a number of processes and a command. They take turns.
 * @return array<string, float> milliseconds
 */
function medians(array $contestants, int $runs): array
{
    $times = [];
    for ($run = 0; $run < $runs; $run++) {
        foreach ($contestants as $name => [$processes, $command]) {
            $times[$name][] = launch($processes, $command);
        }
    }
    return array_map(static function (array $own): float {
        sort($own);
        return $own[intdiv(count($own), 2)];
    }, $times);
}

/** @param array<string, string> $options */
function benchmarkScaling(array $options, int $steps): void
{
    $processes = (int) ($options['processes'] ?? min(4, max(2, Engine::threads())));
    $threads = (string) ($options['threads'] ?? max(1, intdiv(Engine::threads(), $processes)));
    $extension = array_key_exists('extension', $options) ? ["-dextension={$options['extension']}"] : [];
    $ours = static fn(string $task): array => [
        PHP_BINARY,
        ...$extension,
        "-dtalario.threads={$threads}",
        __FILE__,
        '--device=' . ($options['device'] ?? 'cpu'),
        "--steps={$steps}",
        "--task={$task}",
    ];
    $peer = [$options['python'] ?? 'python3', __DIR__ . '/distributed_peer.py', 'cpu', $threads, '0', (string) $steps];
    $contestants = [
        'one' => [1, $ours('1')],
        'all' => [$processes, $ours((string) $processes)],
        'apart' => [$processes, $ours('1')],
        'reduce' => [$processes, $ours('reduce')],
        'PyTorch' => [1, $peer],
        'DDP' => [$processes, $peer],
    ];
    $times = medians($contestants, (int) ($options['runs'] ?? 3));
    printf("A step of gpt, with %d rows and %d threads for each of %d processes\n\n", ROWS, $threads, $processes);
    printRatios('one process', ['Talario' => $times['one'], 'PyTorch' => $times['PyTorch']], 'ms');
    printRatios('all processes', ['Talario' => $times['all'], 'DDP' => $times['DDP']], 'ms');
    printRatios('scaling', ['all' => $times['all'], 'one' => $times['one']], 'ms');
    printRatios("DDP's scaling", ['all' => $times['DDP'], 'one' => $times['PyTorch']], 'ms');
    // The processes share caches, memory and perhaps physical cores, even if they exchange nothing.
    printRatios('with no exchange', ['all' => $times['apart'], 'one' => $times['one']], 'ms');
    printf("%-16s %10.1f ms\n", 'an all-reduce', $times['reduce']);
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'extension:', 'device:', 'processes:', 'threads:', 'steps:', 'runs:', 'task:']);
[$task, $steps] = [$options['task'] ?? null, (int) ($options['steps'] ?? 12)];
if ($task === null) {
    benchmarkScaling($options, $steps);
} else {
    Engine::setDefaultDevice($options['device'] ?? 'cpu');
    $seconds = $task === 'reduce' ? timeAllReduce($steps) : timeTrainer((int) $task, $steps);
    echo World::join()->rank() === 0 ? "{$seconds}\n" : '';
}
