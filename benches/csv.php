<?php

/**
 * Loads a CSV file of floats beside Polars, and prints the ratios, the peak memory and the cost of ten times the rows.
 *
 *     csv.php [--python=PROGRAM] [--threads=N] [--rows=N] [--columns=N] [--decimals=N]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use RuntimeException;
use SplFileObject;
use Talario\Dataset;
use Talario\Engine;

require __DIR__ . '/measures.php';

/** Numbers of either sign and of several lengths, so that no parser can predict them. */
function writeCsv(string $path, int $rows, int $columns, int $decimals): void
{
    [$file, $random] = [new SplFileObject($path, 'w'), new Randomizer(new Xoshiro256StarStar(1))];
    $cell = static fn(): string => sprintf("%.{$decimals}F", (($random->nextInt() / PHP_INT_MAX) * 200) - 100);
    $file->fputcsv(array_map(static fn(int $at): string => "x{$at}", range(1, $columns)), escape: '');
    for ($row = 0; $row < $rows; $row++) {
        $file->fwrite(implode(',', array_map($cell, range(1, $columns))) . "\n");
    }
}

/** @param Closure(string): Dataset $load */
function timeLoad(Closure $load, string $path): float
{
    $start = hrtime(true);
    $dataset = $load($path);
    $seconds = (hrtime(true) - $start) / 1e9;
    return count($dataset) > 0 ? $seconds : throw new RuntimeException('no rows were read');
}

function timePolars(string $python, string $path): float
{
    $command = array_map(escapeshellarg(...), [$python, __DIR__ . '/csv_peer.py', $path]);
    $answer = exec(implode(' ', $command));
    return is_numeric($answer) ? (float) $answer : throw new RuntimeException("{$python} did not time Polars");
}

/**
 * By how many bytes each loader raises the process's memory at its peak.
 *
 * @param array<string, Closure(string): Dataset> $loaders
 * @return array<string, float>
 */
function peaks(array $loaders, string $path): array
{
    [$peaks, $kept] = [[], []];
    foreach (PHP_OS_FAMILY === 'Linux' ? $loaders : [] as $name => $load) {
        // This resets the peak.
        file_put_contents('/proc/self/clear_refs', '5');
        $before = resident('VmRSS');
        // Were it freed, the next loader could use its memory unseen.
        $kept[] = $load($path);
        $peaks[$name] = resident('VmHWM') - $before;
    }
    return $peaks;
}

function compareLoaders(string $python, string $path, string $tenth, int $tensorBytes): void
{
    $loaders = ['fromCsv' => Dataset::fromCsv(...), 'load' => Dataset::load(...)];
    $peaks = peaks($loaders, $path);
    $contestants = ['Polars' => static fn(): float => timePolars($python, $path)];
    foreach ($loaders as $name => $load) {
        $contestants[$name] = static fn(): float => timeLoad($load, $path);
        $contestants["{$name} tenth"] = static fn(): float => timeLoad($load, $tenth);
    }
    $times = inTurns($contestants);
    printf("%-8s %11s %10s %11s %10s %10s\n", '', 'time', 'vs Polars', 'peak', 'of tensor', '10x rows');
    printf("%-8s %8.1f ms\n", 'Polars', $times['Polars'] / 1e3);
    foreach (array_keys($loaders) as $name) {
        [$time, $peak] = [$times[$name], $peaks[$name] ?? NAN];
        printf('%-8s %8.1f ms %9.2fx', $name, $time / 1e3, $times['Polars'] / $time);
        printf(" %8.1f MB %9.2fx %9.1fx\n", $peak / 1e6, $peak / $tensorBytes, $time / $times["{$name} tenth"]);
    }
}

/** @param array<string, string> $options */
function benchmarkCsv(array $options): void
{
    // @mago-expect lint:no-ini-set
    ini_set('memory_limit', '128M');
    Engine::setDefaultDevice('cpu');
    Engine::setThreads((int) ($options['threads'] ?? 0));
    putenv('POLARS_MAX_THREADS=' . Engine::threads());
    [$rows, $columns] = [(int) ($options['rows'] ?? 1_000_000), (int) ($options['columns'] ?? 20)];
    $decimals = (int) ($options['decimals'] ?? 6);
    [$path, $tenth] = [(string) tempnam(sys_get_temp_dir(), 'csv'), (string) tempnam(sys_get_temp_dir(), 'csv')];
    try {
        writeCsv($path, $rows, $columns, $decimals);
        writeCsv($tenth, intdiv($rows, 10), $columns, $decimals);
        $megabytes = (int) filesize($path) / 1e6;
        printf("%d rows of %d floats, %.0f MB, on %d threads\n\n", $rows, $columns, $megabytes, Engine::threads());
        compareLoaders($options['python'] ?? 'python3', $path, $tenth, 4 * $rows * $columns);
    } finally {
        array_map(unlink(...), [$path, $tenth]);
    }
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'threads:', 'rows:', 'columns:', 'decimals:']);
benchmarkCsv($options);
