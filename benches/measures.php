<?php

/** What can be measured of a workload. Each measure gives Talario's figure first, and then those that it is set against. */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use RuntimeException;
use Talario\Engine;
use Talario\Precision;
use Talario\Tensor;

require_once __DIR__ . '/Peer.php';
require_once __DIR__ . '/workloads.php';

const RUNS = 5;

const SECONDS_PER_RUN = 0.2;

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

/** A figure in bytes from Linux's account of this process. */
function resident(string $field): float
{
    $found = [];
    preg_match("/^{$field}:\\s+(\\d+) kB/m", (string) file_get_contents('/proc/self/status'), $found);
    return 1024 * floatval($found[1] ?? NAN);
}

function timeRun(string $name, Precision $precision): float
{
    Engine::setPrecision($precision);
    $step = workload($name);
    timeSteps($step, 2);
    $seconds = timeSteps($step, (int) ceil(SECONDS_PER_RUN / timeSteps($step, 3)));
    Engine::setPrecision(Precision::Exact);
    return $seconds;
}

/**
 * Has the contestants take turns, and gives the median of each in microseconds.
 *
 * @param array<string, Closure(): float> $contestants
 * @return array<string, float>
 */
function inTurns(array $contestants): array
{
    $times = [];
    for ($run = 0; $run < RUNS; $run++) {
        foreach ($contestants as $name => $time) {
            $times[$name][] = $time();
        }
    }
    return array_map(static function (array $own): float {
        sort($own);
        return 1e6 * $own[intdiv(RUNS, 2)];
    }, $times);
}

/** @return array<string, float> */
function speed(string $name, Peer $peer): array
{
    $modes = match (true) {
        str_starts_with($name, 'gemm') => $peer->onCpu ? ['eager', 'OpenBLAS'] : ['eager'],
        default => $peer->onCpu || $name === 'gemv' ? ['eager'] : ['eager', 'graph'],
    };
    $contestants = ['Talario' => static fn(): float => timeRun($name, Precision::Exact)];
    foreach ($modes as $mode) {
        $contestants[$mode] = static fn(): float => floatval($peer->ask("{$name} {$mode}"));
    }
    return inTurns($contestants);
}

/** @return array<string, float> */
function fast(string $name, Peer $peer): array
{
    return inTurns([
        'Talario' => static fn(): float => timeRun($name, Precision::Fast),
        'exact' => static fn(): float => timeRun($name, Precision::Exact),
        'bfloat16' => static fn(): float => $peer->onCpu ? 0.0 : floatval($peer->ask("{$name} bfloat16")),
    ]);
}

/**
 * The most megabytes that tensors take, up to the end of the second step.
 *
 * @return array<string, float>
 */
function memory(string $name, Peer $peer): array
{
    gc_collect_cycles();
    Engine::resetPeakMemoryStats();
    timeSteps(workload($name), 2);
    return ['Talario' => Engine::stats()['peakBytes'] / 1e6, 'eager' => floatval($peer->ask("{$name} memory")) / 1e6];
}

/**
 * The most megabytes that a step of the GPT takes beyond its weights, their gradients and Adam's state, with a checkpoint
 * around each block and without.
 *
 * @return array<string, float>
 */
function checkpoints(): array
{
    [$figures, $weights] = [[], []];
    foreach (['Talario' => true, 'plain' => false] as $name => $checkpoints) {
        Engine::manualSeed(1);
        $model = new Gpt(256);
        $model->checkpoints = $checkpoints;
        $step = training($model, [Tensor::randint(Gpt::VOCABULARY, [16, Gpt::CONTEXT])], Gpt::VOCABULARY);
        timeSteps($step, 1);
        Engine::resetPeakMemoryStats();
        $before = Engine::stats()['usedBytes'];
        timeSteps($step, 2);
        $figures[$name] = (Engine::stats()['peakBytes'] - $before) / 1e6;
        $weights[$name] = array_map(static fn(Tensor $own): string => md5($own->toBytes()), $model->stateDict());
    }
    return $weights['Talario'] === $weights['plain']
        ? $figures
        : throw new RuntimeException('checkpoints changed a weight');
}

/**
 * Inference on the GPT where no call has a plan yet, against the same calls when each follows its like.
 *
 * @return array<string, float>
 */
function shapes(): array
{
    [$model, $texts] = [new Gpt(256), []];
    // There are more of these than the cache holds, and a step of 37 puts long and short ones side by side.
    for ($at = 0; $at < (3 * Gpt::CONTEXT); $at++) {
        $texts[] = Tensor::randint(Gpt::VOCABULARY, [1 + ($at % 3), 1 + ((37 * $at) % Gpt::CONTEXT)]);
    }
    $time = static fn(Tensor $ids): float => timeSteps(static fn(): mixed => Engine::noGrad(
        static fn(): mixed => $model->forward($ids)[-1]->argmax()->item(),
    ), 1);
    $changing = static function () use ($time, $texts): float {
        $before = Engine::stats()['compiledPlans'];
        $seconds = array_sum(array_map($time, $texts)) / count($texts);
        return (Engine::stats()['compiledPlans'] - $before) >= count($texts)
            ? $seconds
            : throw new RuntimeException('some calls found their plan in the cache');
    };
    $again = static fn(Tensor $ids): float => [$time($ids), $time($ids)][1];
    $changing();
    return inTurns([
        'Talario' => $changing,
        'fixed' => static fn(): float => array_sum(array_map($again, $texts)) / count($texts),
    ]);
}
