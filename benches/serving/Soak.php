<?php

declare(strict_types=1);

namespace Talario\Benches\Serving;

use RuntimeException;
use Talario\Dataset;
use Talario\ModelStore;

/** Good and bad requests, while the models are saved again and again. Every response is checked, to the bit. */
final class Soak
{
    private const VERSIONS = 3;
    private const INPUTS = 40;

    /** What the server must be started with. */
    public const INI = ['talario.memory_limit' => '128M'];

    /** @var array<string, int> */
    public array $counts = [];

    /** @var list<string> */
    public array $wrong = [];

    /** @var array<int, true> The versions that answered. */
    public array $versions = [];

    /** @var list<float> The workers' megabytes after each tenth of the requests. */
    public array $memory = [];

    public int $saves = 0;

    /** @var list<string> */
    private array $rows = [];

    /** @var array<string, array<int, list<string>>> By model and input, each version's response. */
    private array $answers = [];

    public function __construct(
        private readonly Server $server,
    ) {
        $rows = iterator_to_array(Dataset::load(Models::PENGUINS)->rows(), false);
        for ($version = 0; $version < self::VERSIONS; $version++) {
            [$pipeline, $network] = [Models::pipeline($version), Models::network($version)];
            for ($input = 0; $input < self::INPUTS; $input++) {
                $row = $rows[8 * $input];
                $this->rows[$input] = (string) json_encode($row);
                $this->answers['pipeline'][$input][] = '200 ' . (string) json_encode($pipeline->predictProba([$row]));
                $this->answers['network'][$input][] = '200 ' . Models::run($network, $input);
            }
            ModelStore::save($pipeline, "{$server->dir}/pipeline");
            ModelStore::save($network, "{$server->dir}/network");
        }
    }

    public function run(int $requests): self
    {
        [$saver, $pipes] = $this->startSaving();
        $open = [];
        try {
            for ($sent = 0; $sent < $requests || $open !== [];) {
                for (; $sent < $requests && count($open) < $this->server->workers; $sent++) {
                    $kind = self::kind($sent);
                    $open[$sent] = $this->server->send("soak.php?kind={$kind}", $this->body($kind, $sent));
                }
                [$ready, $none] = [$open, null];
                if ((int) stream_select($ready, $none, $none, 600, 0) === 0) {
                    throw new RuntimeException('no response came');
                }
                foreach ($ready as $number => $socket) {
                    $this->check((int) $number, Server::receive($socket));
                    unset($open[$number]);
                    if ((array_sum($this->counts) % intdiv($requests, 10)) === 0) {
                        $this->memory[] = $this->server->megabytes();
                    }
                }
            }
        } finally {
            touch("{$this->server->dir}/stop");
            $this->saves = (int) stream_get_contents($pipes[1]);
            proc_close($saver);
        }
        return $this;
    }

    /** @return array{resource, array<array-key, resource>} */
    private function startSaving(): array
    {
        $code = 'require $argv[1]; require $argv[2]; echo ' . Models::class . '::keepSaving($argv[3], (int) $argv[4]);';
        $arguments = [__DIR__ . '/../../php/autoload.php', __DIR__ . '/Models.php', $this->server->dir, self::VERSIONS];
        $command = [
            PHP_BINARY,
            '-dextension=' . Server::extension(),
            '-dtalario.threads=1',
            '-r',
            $code,
            ...$arguments,
        ];
        $pipes = [];
        $saver = proc_open(array_map(strval(...), $command), [1 => ['pipe', 'w']], $pipes);
        return [Server::opened($saver, 'PHP did not start'), $pipes];
    }

    /** A timeout takes a whole second, and so is rare. */
    private static function kind(int $number): string
    {
        return match (true) {
            ($number % 1000) === 150 => 'timeout',
            ($number % 97) === 5 => 'memory',
            ($number % 53) === 7 => 'fatal',
            ($number % 31) === 3 => 'exit',
            ($number % 11) === 1 => 'malformed',
            ($number % 3) === 0 => 'network',
            default => 'pipeline',
        };
    }

    private function body(string $kind, int $number): string
    {
        $row = $this->rows[$number % self::INPUTS];
        $malformed = ['{"island": "Biscoe"}', '[1, 2]', '"text"', str_replace('_mm":', '_mm":[],"x":', $row), ''];
        return match ($kind) {
            'pipeline' => $row,
            'malformed' => $malformed[$number % count($malformed)],
            default => (string) ($number % self::INPUTS),
        };
    }

    private function check(int $number, string $response): void
    {
        $kind = self::kind($number);
        $this->counts[$kind] = ($this->counts[$kind] ?? 0) + 1;
        $version = array_search($response, $this->answers[$kind][$number % self::INPUTS] ?? [], true);
        $isRight = match ($kind) {
            'timeout' => $response === '500 Maximum execution time of 1 second exceeded',
            'memory' => str_starts_with($response, '507 ') && str_contains($response, 'talario.memory_limit'),
            'fatal' => str_starts_with($response, '500 Allowed memory size'),
            'exit' => $response === '200 left',
            'malformed' => str_starts_with($response, '400 '),
            default => $version !== false,
        };
        if ($version !== false) {
            $this->versions[$version] = true;
        }
        if (!$isRight) {
            $this->wrong[] = "request {$number}, {$kind}: {$response}";
        }
    }
}
