<?php

/**
 * Groups and joins a table beside Polars, and prints the ratios and the cost of ten times the rows.
 *
 *     tables.php [--python=PROGRAM] [--threads=N] [--rows=N] [--only=NAME,NAME]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use RuntimeException;
use Talario\Dataset;
use Talario\Engine;

require __DIR__ . '/measures.php';

/**
 * Polars makes the tables, and they come here as Parquet. tables_peer.py has the same cases.
 *
 * @return array<string, Closure(): Dataset>
 */
function tableCases(Peer $peer, int $rows): array
{
    $folder = $peer->ask("make {$rows}");
    $load = static fn(string $name): Dataset => Dataset::load("{$folder}/{$name}.parquet");
    [$sales, $stores, $customers, $products] = array_map($load, ['sales', 'stores', 'customers', 'products']);
    $totals = ['total' => ['price', 'sum'], 'mean' => ['items', 'mean']];
    $spread = ['std' => ['price', 'std'], 'max' => ['price', 'max'], 'count' => ['items', 'count']];
    $joined = static fn(string $key): Dataset => $sales->select([$key, 'price', 'items']);
    return [
        'group-few' => static fn(): Dataset => $sales->groupBy('store')->agg($totals),
        'group-many' => static fn(): Dataset => $sales->groupBy('customer')->agg($totals),
        'group-text' => static fn(): Dataset => $sales->groupBy('product')->agg($totals),
        'group-pair' => static fn(): Dataset => $sales->groupBy(['store', 'items'])->agg($totals),
        'group-spread' => static fn(): Dataset => $sales->groupBy('store')->agg($spread),
        'group-median' => static fn(): Dataset => $sales->groupBy('store')->agg(['median' => ['price', 'median']]),
        'join-few' => static fn(): Dataset => $joined('store')->join($stores, 'store', 'left'),
        'join-many' => static fn(): Dataset => $joined('customer')->join($customers, 'customer'),
        'join-text' => static fn(): Dataset => $joined('product')->join($products, 'product'),
    ];
}

/** @param array<string, string> $options */
function benchmarkTables(array $options): void
{
    Engine::setThreads((int) ($options['threads'] ?? 0));
    putenv('POLARS_MAX_THREADS=' . Engine::threads());
    $peer = new Peer($options['python'] ?? 'python3', 'tables_peer.py', onCpu: false, secondsPerRun: 0.0);
    $rows = (int) ($options['rows'] ?? 10_000_000);
    [$tenth, $cases] = [tableCases($peer, intdiv($rows, 10)), tableCases($peer, $rows)];
    $only = array_key_exists('only', $options) ? explode(',', $options['only']) : array_keys($cases);
    printf("%d rows, on %d threads\n\n", $rows, Engine::threads());
    printf("%-14s %11s %11s %10s %10s\n", '', 'Talario', 'Polars', 'vs Polars', '10x rows');
    foreach (array_intersect_key($cases, array_flip($only)) as $name => $case) {
        if (count($case()) !== (int) $peer->ask("rows {$name}")) {
            throw new RuntimeException("{$name} does not give the rows that Polars does");
        }
        ['own' => $own, 'tenth' => $small, 'Polars' => $polars] = inTurns([
            'own' => static fn(): float => timeSteps($case, 1),
            'tenth' => static fn(): float => timeSteps($tenth[$name], 1),
            'Polars' => static fn(): float => floatval($peer->ask("time {$name}")),
        ]);
        printf(
            "%-14s %8.1f ms %8.1f ms %9.2fx %9.1fx\n",
            $name,
            $own / 1e3,
            $polars / 1e3,
            $polars / $own,
            $own / $small,
        );
    }
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'threads:', 'rows:', 'only:']);
benchmarkTables($options);
