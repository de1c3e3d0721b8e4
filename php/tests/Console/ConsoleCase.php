<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Closure;
use Talario\Tests\Saved\StoreCase;

/** Runs the real program, in a folder of its own. */
abstract class ConsoleCase extends StoreCase
{
    protected const PROGRAM = self::ROOT . '/php/bin/talario';
    protected const PENGUINS = self::ROOT . '/examples/data/penguins.csv';
    protected const NO_VULKAN = ['VK_DRIVER_FILES' => '/nonexistent', 'VK_ICD_FILENAMES' => '/nonexistent'];

    protected function setUp(): void
    {
        parent::setUp();
        mkdir($this->dir);
    }

    /** Its exit status, stdout and stderr. `$stdout` is a descriptor for proc_open(). */
    protected function talario(
        array $arguments,
        array $ini = [],
        array $environment = [],
        array $stdout = ['pipe', 'w'],
    ): array {
        $ini = ['extension=' . getenv('TALARIO_TEST_EXTENSION'), 'display_errors=1', ...$ini];
        $options = array_map(static fn(string $setting): string => "-d{$setting}", $ini);
        return $this->execute([PHP_BINARY, ...$options, self::PROGRAM, ...$arguments], $environment, $stdout);
    }

    protected function execute(array $command, array $environment = [], array $stdout = ['pipe', 'w']): array
    {
        $errors = tmpfile();
        $environment += ['TALARIO_DEVICE' => 'cpu'] + getenv();
        $process = proc_open(
            $command,
            [['file', '/dev/null', 'r'], $stdout, $errors],
            $pipes,
            $this->dir,
            $environment,
        );
        // The end of a terminal's output is a read error.
        set_error_handler(static fn(): bool => true, E_NOTICE);
        $output = $pipes === [] ? '' : stream_get_contents($pipes[1]);
        restore_error_handler();
        $status = proc_close($process);
        rewind($errors);
        return [$status, $output, stream_get_contents($errors)];
    }

    protected function succeed(string ...$arguments): string
    {
        [$status, $output, $errors] = $this->talario($arguments);
        self::assertSame([0, ''], [$status, $errors]);
        return $output;
    }

    protected function train(string $file, string $label, string ...$flags): string
    {
        return $this->succeed('train', $file, "--label={$label}", '--output=model', ...$flags);
    }

    /** The rows that `predict` writes, keyed by column. */
    protected function predict(string $file, string ...$flags): array
    {
        $stream = fopen('php://memory', 'w+');
        fwrite($stream, $this->succeed('predict', 'model', $file, ...$flags));
        rewind($stream);
        [$header, $rows] = [fgetcsv($stream, escape: ''), []];
        while (($cells = fgetcsv($stream, escape: '')) !== false) {
            $rows[] = array_combine($header, $cells);
        }
        return $rows;
    }

    protected function assertFails(string $cause, array $arguments, int $status = 1): void
    {
        [$actual, , $errors] = $this->talario($arguments);
        self::assertStringContainsString($cause, $errors);
        self::assertMatchesRegularExpression('/^talario: [^\n]+\n$/D', $errors);
        self::assertSame($status, $actual);
    }

    /** That a line of a table has these cells. */
    protected static function assertRow(array $cells, string $output): void
    {
        $rows = array_map(static fn(string $line): array => preg_split('/  +/', trim($line)), explode("\n", $output));
        self::assertContains($cells, $rows, $output);
    }

    protected function file(string $name, string $contents): string
    {
        file_put_contents("{$this->dir}/{$name}", $contents);
        return $name;
    }

    protected function table(string $header, int $rows, Closure $line, string $name = 'data.csv'): string
    {
        return $this->file($name, implode("\n", [$header, ...array_map($line, range(0, $rows - 1))]) . "\n");
    }

    /** Saves a model that answers 'high' for an x above 4. */
    protected function trainThreshold(string ...$flags): string
    {
        $file = $this->table('x,y', 40, static fn(int $i): string => ($i % 10) . (($i % 10) > 4 ? ',high' : ',low'));
        return $this->train($file, 'y', ...$flags);
    }
}
