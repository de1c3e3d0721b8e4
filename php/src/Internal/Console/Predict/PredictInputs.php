<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Predict;

use Generator;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Talario\Exception\FileException;
use Talario\Internal\Console\Flags;
use Talario\Internal\Console\TableFile;

/**
 * What `predict` is to read: one table, or texts, images or recordings.
 *
 * @internal
 */
final class PredictInputs
{
    private const TABLE = '/\.(csv|tsv|json|jsonl|ndjson|xlsx|xls|ods|parquet)(\.gz)?$/Di';

    /** @param list<string> $arguments */
    public function __construct(
        private readonly array $arguments,
        private readonly Flags $flags,
    ) {}

    /** For a model that takes texts too. A sentence that merely ends in a file's name is not a table. */
    public function areTable(): bool
    {
        $first = count($this->arguments) === 1 ? $this->arguments[0] : '';
        return (
            $this->flags->texts('column') !== []
            || preg_match(self::TABLE, $first) === 1
            && (is_file($first) || !str_contains($first, ' '))
        );
    }

    public function table(): TableFile
    {
        return count($this->arguments) === 1 && $this->flags->texts('file') === []
            ? new TableFile(Flags::local($this->arguments[0]), $this->flags)
            : throw new InvalidOptionException("name one table after the model's folder");
    }

    /** @return list<string> the files that it may read */
    public function files(): array
    {
        return [
            ...array_filter($this->arguments, static fn(string $one): bool => !str_contains($one, '://')),
            ...$this->flags->paths('file'),
        ];
    }

    /** @return iterable<int, string> the arguments and each `--file`, or else the lines of stdin */
    public function each(): iterable
    {
        $inputs = [...$this->arguments, ...array_map(self::text(...), $this->flags->paths('file'))];
        return $inputs === [] ? self::lines() : $inputs;
    }

    private static function text(string $path): string
    {
        return is_file($path)
            ? self::withoutMark((string) file_get_contents($path))
            : throw new FileException("there is no file {$path}");
    }

    /** @return Generator<int, string> */
    private static function lines(): Generator
    {
        for ($line = fgets(STDIN); $line !== false; $line = fgets(STDIN)) {
            yield rtrim(self::withoutMark($line), "\r\n");
        }
    }

    /** Drops the byte order mark that some editors write. */
    private static function withoutMark(string $text): string
    {
        return str_starts_with($text, "\u{FEFF}") ? substr($text, 3) : $text;
    }
}
