<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputOption;
use Talario\Dataset;
use Talario\Exception\FileException;

/**
 * A table's path, and the flags that say how to read it.
 *
 * @internal
 */
final class TableFile
{
    /** @var array<array-key, string> those given with `--type` */
    public readonly array $types;

    public function __construct(
        public readonly string $path,
        private readonly Flags $flags,
    ) {
        $types = [];
        foreach ($flags->texts('type') as $pair) {
            $parts = [];
            if (preg_match('/^(.+)=(float|int|bool|date|string)$/sD', $pair, $parts) !== 1) {
                throw new InvalidOptionException(
                    "--type takes a column, = and one of float, int, bool, date, string, not '{$pair}'",
                );
            }
            $types[$parts[1]] = $parts[2];
        }
        $this->types = $types;
    }

    public static function addOptions(Command $command): void
    {
        [$value, $values] = [InputOption::VALUE_REQUIRED, InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY];
        $command
            ->addOption('delimiter', null, $value, 'What separates cells: one character, or "tab"')
            ->addOption('decimal', null, $value, 'The decimal mark: "." or ","')
            ->addOption('encoding', null, $value, 'The encoding, such as windows-1252')
            ->addOption('header', null, InputOption::VALUE_NEGATABLE, 'Whether the first row names the columns')
            ->addOption('date-format', null, $value, "The form of dates, in the letters of PHP's date(), such as d/m/Y")
            ->addOption('type', null, $values, 'COLUMN=TYPE, where the type is float, int, bool, date or string');
    }

    /** @param array<array-key, string> $types for columns that `--type` does not name */
    public function load(array $types = [], ?string $label = null): Dataset
    {
        return $this->read($this->types + $types, $label);
    }

    /**
     * The same, but a column whose type is unclear and not given is text. That suits columns that are not used.
     *
     * @param array<array-key, string> $types
     */
    public function loadLeniently(array $types = []): Dataset
    {
        try {
            return $this->load($types);
        } catch (FileException $error) {
            $match = [];
            $cause = substr($error->getMessage(), strlen("cannot read {$this->path}: "));
            preg_match("/^\\w+ \\d+, column '(.*?)': '/s", $cause, $match);
            $column = $match[1] ?? null;
            return $column === null || array_key_exists($column, $this->types + $types)
                ? throw $error
                : $this->loadLeniently($types + [$column => 'string']);
        }
    }

    /** @param list<array-key> $columns all that the file has */
    public function loadAsWritten(array $columns): Dataset
    {
        return $this->read(array_fill_keys($columns, 'string'), null);
    }

    /** @param array<array-key, string> $types */
    private function read(array $types, ?string $label): Dataset
    {
        $delimiter = $this->flags->text('delimiter');
        return Dataset::load(
            $this->path,
            label: $label,
            delimiter: in_array($delimiter, ['tab', '\t'], true) ? "\t" : $delimiter,
            decimal: $this->flags->text('decimal'),
            encoding: $this->flags->text('encoding'),
            header: $this->flags->truth('header'),
            types: $types,
            dateFormat: $this->flags->text('date-format'),
        );
    }
}
