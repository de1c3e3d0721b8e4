<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

use Talario\Tests\Console\ConsoleCase;

/** Runs scripts under mpirun, on this host's loopback and shared memory. */
abstract class DistributedCase extends ConsoleCase
{
    protected const MPIRUN = ['mpirun', '--allow-run-as-root', '--oversubscribe', '--timeout', '600'];

    protected const LOCAL = [
        'OMPI_MCA_btl' => 'self,vader',
        'OMPI_MCA_oob_tcp_if_include' => 'lo',
        'OMPI_MCA_odls_base_sigkill_timeout' => '0',
    ];

    protected static function phpCommand(string ...$arguments): array
    {
        $extension = getenv('TALARIO_TEST_EXTENSION');
        return [PHP_BINARY, "-dextension={$extension}", '-ddisplay_errors=stderr', '-dlog_errors=0', ...$arguments];
    }

    /** The command for some code, in which `report($value)` leaves this process's result. */
    protected function program(string $code): array
    {
        $prelude = <<<'PHP'
            <?php
            namespace Talario\Tests\Distributed;
            use Talario\{Dataset, DType, Engine, Tensor, Trainer};
            use Talario\Distributed\World;
            function report(mixed $value): void {
                file_put_contents('result-' . (int) getenv('OMPI_COMM_WORLD_RANK'), serialize($value));
            }
            function caught(callable $work): mixed {
                try { return $work(); } catch (\Throwable $error) { return $error::class . ": {$error->getMessage()}"; }
            }
            PHP;
        $required = array_map(
            static fn($file) => 'require ' . var_export($file, true) . ';',
            [self::ROOT . '/php/autoload.php', __DIR__ . '/Runs.php'],
        );
        file_put_contents("{$this->dir}/program.php", $prelude . implode('', $required) . $code);
        return self::phpCommand('program.php');
    }

    /** The exit status, all that was printed, and what each process reported. 0 processes are one without a launcher. */
    protected function launch(int $processes, string $code, array $environment = []): array
    {
        $launcher = $processes === 0 ? [] : [...self::MPIRUN, '-n', (string) $processes];
        return $this->outcome([...$launcher, ...$this->program($code)], $environment);
    }

    protected function outcome(array $command, array $environment = []): array
    {
        array_map(unlink(...), glob("{$this->dir}/result-*"));
        [$status, $output, $errors] = $this->execute($command, $environment + self::LOCAL);
        $read = static fn($file) => unserialize(file_get_contents($file));
        return [$status, $output . $errors, array_map($read, glob("{$this->dir}/result-*"))];
    }

    /** What each process reported, in a run that succeeds. */
    protected function results(int $processes, string $code): array
    {
        [$status, $printed, $results] = $this->launch($processes, $code);
        $unexpected = preg_replace('/^(Training on|Epoch) .*\n/m', '', $printed);
        self::assertSame([0, '', max(1, $processes)], [$status, $unexpected, count($results)]);
        return $results;
    }
}
