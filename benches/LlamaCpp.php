<?php

declare(strict_types=1);

namespace Talario\Benches;

use RuntimeException;
use Talario\Engine;

/** llama.cpp's own programs, on one file, with Talario's device and threads. */
final class LlamaCpp
{
    /** @var array<string, string> The faster setting of flash attention, by workload. */
    private array $flashAttention = [];

    /** @param ?string $folder where the programs are, if not on the PATH */
    public function __construct(
        private readonly ?string $folder,
        private readonly string $model,
    ) {}

    /** The seconds to read a prompt, or to write some tokens. The first of two repetitions warms up. */
    public function seconds(int $promptTokens, int $newTokens): float
    {
        $workload = "-p {$promptTokens} -n {$newTokens}";
        $flash = $this->flashAttention[$workload] ?? '0,1';
        /** @var non-empty-list<array{flash_attn: bool|int, samples_ns: array{int, int}}> $runs */
        $runs = json_decode(
            $this->run('llama-bench', "{$workload} -fa {$flash} -r 2 --no-warmup -o json 2>/dev/null"),
            true,
        );
        usort($runs, static fn(array $a, array $b): int => $a['samples_ns'][1] <=> $b['samples_ns'][1]);
        $this->flashAttention[$workload] = (string) (int) $runs[0]['flash_attn'];
        return $runs[0]['samples_ns'][1] / 1e9;
    }

    public function perplexity(string $textFile, int $context, int $chunks): float
    {
        $options = '-f ' . escapeshellarg($textFile) . " --no-escape -c {$context} -b {$context} --chunks {$chunks}";
        [$report, $found] = [$this->run('llama-perplexity', "{$options} 2>&1"), []];
        return preg_match('/Final estimate: PPL = ([\d.]+)/', $report, $found) === 1
            ? floatval($found[1])
            : throw new RuntimeException("llama-perplexity gave no estimate:\n{$report}");
    }

    private function run(string $program, string $options): string
    {
        $path = escapeshellarg($this->folder === null ? $program : "{$this->folder}/{$program}");
        $device = Engine::defaultDevice() === 'cpu' ? '-dev none -ngl 0' : '-ngl 999';
        $command = "{$path} -m " . escapeshellarg($this->model) . ' -t ' . Engine::threads() . " {$device} {$options}";
        [$lines, $status] = [[], 0];
        exec($command, $lines, $status);
        return $status === 0 ? implode("\n", $lines) : throw new RuntimeException("this failed: {$command}");
    }
}
