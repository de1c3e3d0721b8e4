<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputOption;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Data\Schema;
use Talario\Internal\Tables;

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
            ->addOption('sheet', null, $value, "The name of a workbook's sheet")
            ->addOption('delimiter', null, $value, 'What separates cells: one character, or "tab"')
            ->addOption('decimal', null, $value, 'The decimal mark: "." or ","')
            ->addOption('encoding', null, $value, 'The encoding, such as windows-1252')
            ->addOption('header', null, InputOption::VALUE_NEGATABLE, 'Whether the first row names the columns')
            ->addOption('date-format', null, $value, "The form of dates, in the letters of PHP's date(), such as d/m/Y")
            ->addOption('years-from', null, $value, 'The earliest year that two digits stand for, such as 1930')
            ->addOption('missing', null, $values, 'A value that marks a missing cell, such as Unknown')
            ->addOption('type', null, $values, 'COLUMN=TYPE, where the type is float, int, bool, date or string');
    }

    /** @param array<array-key, string> $types for columns that `--type` does not name */
    public function load(array $types = [], ?string $label = null): Dataset
    {
        return Dataset::load($this->path, $label, ...$this->options($this->types + $types));
    }

    /** The columns that a model needs, read as they were in training. The others are not parsed, so they cannot fail. */
    public function loadFor(ModelFolder $saved): Dataset
    {
        $schema = $saved->schema();
        if ($schema === null) {
            return $this->load();
        }
        $text = $this->loadText($this->types);
        [$needed, $found] = [array_keys($schema->types ?? []), array_keys($text->schema())];
        $positions = Tables::match($needed, $found);
        $lacking = array_intersect_key($needed, array_filter($positions, is_null(...)));
        if ($lacking !== []) {
            throw new ArgumentException(
                "the model needs columns that {$this->path} lacks: " . Format::list($lacking) . '; it has '
                    . Format::list($found),
            );
        }
        try {
            $samples = $schema->conform($text);
        } catch (ArgumentException $error) {
            $header = static fn(?int $position): int|string => $found[(int) $position];
            throw $this->withLine($error, $schema, array_combine($needed, array_map($header, $positions))) ?? $error;
        }
        return NullWords::apply($samples, $this, $saved);
    }

    /** Every cell as the text that it was written as. */
    public function loadAsWritten(): Dataset
    {
        $columns = array_keys($this->loadText($this->types)->schema());
        return Dataset::load($this->path, ...['missing' => []] + $this->options(array_fill_keys($columns, 'string')));
    }

    /** @param array<array-key, string> $types the other columns stay text, for a model's schema to read */
    private function loadText(array $types): Dataset
    {
        return Dataset::of(new FrameSource(Tables::readText($this->path, ...$this->options($types)), null));
    }

    /**
     * The same error, naming the cell's line. A schema knows only the row, so the file is read again to find the line.
     *
     * @param array<array-key, int|string> $headers the file's name for each of the model's columns
     */
    private function withLine(ArgumentException $error, Schema $schema, array $headers): ?FileException
    {
        $match = [];
        if (preg_match("/^row \\d+, column '(.*?)'(: .*)$/sD", $error->getMessage(), $match) !== 1) {
            return null;
        }
        try {
            $type = strtr($schema->types[$match[1]] ?? 'string', ['int' => 'float']);
            $this->loadText([$headers[$match[1]] ?? $match[1] => $type]);
            return null;
        } catch (FileException $located) {
            return str_ends_with($located->getMessage(), $match[2]) ? $located : null;
        }
    }

    /**
     * @param array<array-key, string> $types
     * @return array{delimiter: ?string, decimal: ?string, encoding: ?string, header: ?bool, types: array<array-key, string>, dateFormat: ?string, missing: list<string>, yearsFrom: ?int, sheet: ?string}
     */
    private function options(array $types): array
    {
        $delimiter = $this->flags->text('delimiter');
        return [
            'delimiter' => in_array($delimiter, ['tab', '\t'], true) ? "\t" : $delimiter,
            'decimal' => $this->flags->text('decimal'),
            'encoding' => $this->flags->text('encoding'),
            'header' => $this->flags->bool('header'),
            'types' => $types,
            'dateFormat' => $this->flags->text('date-format'),
            'missing' => $this->flags->texts('missing'),
            'yearsFrom' => $this->flags->integer('years-from'),
            'sheet' => $this->flags->text('sheet'),
        ];
    }
}
