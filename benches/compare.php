<?php

/**
 * Times Talario and PyTorch in turns, and prints the ratios. `cargo xtask bench` runs this.
 *
 *     compare.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=NAME,NAME]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use RuntimeException;
use Talario\Engine;

require __DIR__ . '/workloads.php';

const RUNS = 5;

const SECONDS_PER_RUN = 0.5;

/** PyTorch's workers spin for 200 ms after their last job, and would take cores from the next run. */
const PAUSE_MICROSECONDS = 300_000;

/** The seconds for each of `$steps` steps. `peer.py` times in the same way. */
function timeSteps(Closure $step, int $steps): float
{
    Engine::synchronize();
    $start = hrtime(true);
    for ($done = 0; $done < $steps; $done++) {
        $step();
    }
    Engine::synchronize();
    return ((hrtime(true) - $start) / 1e9) / $steps;
}

function timeRun(string $name): float
{
    $step = workload($name);
    timeSteps($step, 5);
    return timeSteps($step, (int) ceil(SECONDS_PER_RUN / timeSteps($step, 10)));
}

/** @param non-empty-list<float> $times */
function median(array $times): float
{
    sort($times);
    return $times[intdiv(count($times), 2)];
}

/**
 * Starts PyTorch, and returns a function that sends it a line and returns its answer.
 *
 * @return Closure(string): string
 */
function startPeer(string $python, string $device): Closure
{
    $pipes = [];
    $command = [$python, __DIR__ . '/peer.py', $device, (string) Engine::threads(), (string) SECONDS_PER_RUN];
    $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w'], STDERR], $pipes);
    if ($process === false || !array_key_exists(0, $pipes) || !array_key_exists(1, $pipes)) {
        throw new RuntimeException("cannot start {$python}");
    }
    [$requests, $answers] = [$pipes[0], $pipes[1]];
    return static function (string $request) use ($process, $requests, $answers): string {
        $answer = proc_get_status($process)['running'] && fwrite($requests, "{$request}\n") !== false
            ? fgets($answers)
            : false;
        usleep(PAUSE_MICROSECONDS);
        return $answer === false ? throw new RuntimeException("PyTorch did not answer '{$request}'") : trim($answer);
    };
}

/** @param array<string, string> $options */
function main(array $options): void
{
    Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
    Engine::setThreads((int) ($options['threads'] ?? 0));
    $device = array_column(Engine::devices(), null, 'id')[Engine::defaultDevice()];
    $onCpu = $device['id'] === 'cpu';
    $ask = startPeer($options['python'] ?? 'python3', $onCpu ? 'cpu' : 'cuda');
    printf(
        "Talario on %s, PHP %s, %d threads\n%s\n\n",
        $device['name'],
        PHP_VERSION,
        Engine::threads(),
        $ask('describe'),
    );

    printf("%-10s %12s %-12s %12s %7s\n", 'workload', 'Talario us', ' peer', 'peer us', 'ratio');
    foreach (explode(
        ',',
        $options['only'] ?? ($onCpu ? 'gemm1024,tabular,mlp,cnn' : 'gemm4096,tabular,mlp,cnn,wide'),
    ) as $name) {
        $modes = $onCpu || str_starts_with($name, 'gemm') ? ['eager'] : ['eager', 'graph'];
        [$ours, $theirs] = [[], []];
        for ($run = 0; $run < RUNS; $run++) {
            $ours[] = timeRun($name);
            foreach ($modes as $mode) {
                $theirs[$mode][] = floatval($ask("{$name} {$mode}"));
            }
        }
        foreach ($theirs as $mode => $times) {
            printf(
                "%-10s %12.1f  %-11s %12.1f %6.2fx\n",
                $name,
                median($ours) * 1e6,
                $mode,
                median($times) * 1e6,
                median($times) / median($ours),
            );
        }
    }
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
main($options);
