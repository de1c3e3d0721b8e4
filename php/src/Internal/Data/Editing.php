<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Generator;
use Talario\Dataset;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * The methods of `Dataset` that change its columns, or pick rows by their values.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each method checks its own arguments.
 */
trait Editing
{
    abstract public function source(): Source;

    abstract public function label(): ?string;

    abstract public function splitKeys(): ?SplitKeys;

    abstract public function take(Tensor $rows): Dataset;

    /** @return array<array-key, string> */
    abstract public function schema(): array;

    /** @return iterable<array<array-key, null|bool|int|float|string>> */
    abstract public function rows(): iterable;

    /**
     * Only these columns, in this order. If the label is not among them, the result has none.
     *
     * @param string|array<int|string> $columns
     */
    public function select(string|array $columns): Dataset
    {
        return $this->withFrame(Frames::select($this->source()->frame(), (array) $columns));
    }

    /** @param string|array<int|string> $columns */
    public function drop(string|array $columns): Dataset
    {
        return $this->withFrame(Frames::drop($this->source()->frame(), (array) $columns));
    }

    /** @param array<array-key, int|string> $names the new name of each old one */
    public function rename(array $names): Dataset
    {
        [$frame, $label] = [Frames::rename($this->source()->frame(), $names), $this->label()];
        return Dataset::of(
            new FrameSource($frame, $label === null ? null : (string) ($names[$label] ?? $label)),
            $this->splitKeys(),
        );
    }

    /**
     * With a new column, or in place of the one of that name.
     *
     * @param Closure(array<array-key, null|bool|int|float|string>): mixed|iterable<mixed> $values a function of a row, or
     *     a value for each row
     * @param ?string $type 'float', 'int', 'bool', 'date' or 'string'. By default, strings stay text unless they are dates.
     */
    public function withColumn(string $name, Closure|iterable $values, ?string $type = null): Dataset
    {
        $derive = function (Closure $function): Generator {
            foreach ($this->rows() as $row) {
                yield $function($row);
            }
        };
        /** @var iterable<mixed> $cells */
        $cells = $values instanceof Closure ? $derive($values) : $values;
        return $this->withFrame(Tables::join($this->source()->frame(), ColumnReader::read($name, $cells, $type)));
    }

    /**
     * With another column as the label, or with none.
     *
     * @param ?list<string> $classes the label's classes. Each cell must match one, in any letter case that leaves one
     *     candidate, and takes its spelling.
     */
    public function withLabel(?string $column, ?array $classes = null): Dataset
    {
        $source = new FrameSource($this->source()->frame(), $column);
        if ($column !== null || $classes !== null) {
            // Throws if there is no such column.
            $source->labelFrame();
        }
        $data = Dataset::of($source, $this->splitKeys());
        return $classes === null ? $data : (new LabelEncoder(array_values($classes)))->relabel($data);
    }

    /**
     * Changes the types of columns. Text is parsed, and a value that would change is an error.
     *
     * @param array<array-key, string> $types by column: 'float', 'int', 'bool', 'date' or 'string'
     */
    public function cast(array $types, ?string $decimal = null, ?string $dateFormat = null): Dataset
    {
        return $this->withFrame(Frames::cast($this->source()->frame(), $types, $decimal, $dateFormat));
    }

    /**
     * The rows that pass a test: `filter('year', '>=', 2008)`, or more slowly, a function of a row.
     *
     * @param string|Closure(array<array-key, null|bool|int|float|string>): bool $column
     * @param string $operator ==, !=, <, <=, >, >=, 'in' or 'not in'
     */
    public function filter(string|Closure $column, string $operator = '==', mixed $value = true): Dataset
    {
        if (is_string($column)) {
            $values = array_map(RowReader::value(...), is_array($value) ? $value : [$value]);
            return $this->withRows(
                static fn(Handle $frame): Handle => Frames::filter($frame, $column, $operator, $values),
            );
        }
        $passed = '';
        foreach ($this->rows() as $row) {
            $passed .= $column($row) ? "\1" : "\0";
        }
        $mask = Tensor::fromBytes($passed, [strlen($passed)], DType::Bool, 'cpu');
        return $this->take($mask->nonzero()->flatten());
    }

    /**
     * In order of some columns. Ties keep their order, and missing cells go last.
     *
     * @param string|list<int|string> $by
     * @param bool|string|list<bool|string> $descending for all of them, or for each. It also takes 'asc' and 'desc'.
     */
    public function sort(string|array $by, bool|string|array $descending = false): Dataset
    {
        // With a type of only bool, PHP would read 'asc' as true.
        $descends = static fn(mixed $direction): bool => match (
            is_string($direction) ? strtolower($direction) : $direction
        ) {
            true, 'desc' => true,
            false, 'asc' => false,
            default => throw new ArgumentException(
                "sort: a direction must be true or false, 'desc' or 'asc', not " . Show::value($direction),
            ),
        };
        $by = (array) $by;
        $descending = array_map(
            $descends,
            is_array($descending) ? $descending : array_fill(0, count($by), $descending),
        );
        return $this->withRows(static fn(Handle $frame): Handle => Frames::sort($frame, $by, $descending));
    }

    /**
     * The rows that have a value in each of these columns, or in every one.
     *
     * @param string|array<int|string>|null $columns
     */
    public function dropMissing(string|array|null $columns = null): Dataset
    {
        $columns ??= array_keys($this->schema());
        return $this->withRows(static fn(Handle $frame): Handle => Frames::dropMissing($frame, (array) $columns));
    }

    /** @param array<array-key, mixed> $values by column, what its missing cells become */
    public function fillMissing(array $values): Dataset
    {
        return $this->withFrame(Frames::fillMissing($this->source()->frame(), array_map(
            RowReader::value(...),
            $values,
        )));
    }

    /**
     * This dataset's rows, and then those of the others. Columns match by name. If all were given the same `classes:`,
     * the result has them too.
     */
    public function concat(Dataset ...$others): Dataset
    {
        $sources = array_map(static fn(Dataset $other): Source => $other->source(), array_values($others));
        $own = $this->source();
        $keys = SplitKeys::concat([Dataset::of($own, $this->splitKeys()), ...array_values($others)]);
        $joined = $own instanceof TensorSource ? $own->followedBy($sources) : null;
        if ($joined !== null) {
            return Dataset::of($joined, $keys);
        }
        $frames = array_map(static fn(Source $source): Handle => $source->frame(), $sources);
        $data = $this->withKeys(Frames::concat($own->frame(), $frames), $keys);
        return LabelEncoder::keepDeclared($data, [$own, ...$sources]);
    }

    /**
     * A dataset of the same rows with other columns. It keeps this one's label if it has that column.
     *
     * @internal
     */
    public function withFrame(Handle $frame): Dataset
    {
        return $this->withKeys($frame, $this->splitKeys());
    }

    /** @param Closure(Handle): Handle $operation picks or reorders a table's rows, and keeps all of its columns */
    private function withRows(Closure $operation): Dataset
    {
        $frame = $this->source()->frame();
        return $this->withKeys(...$this->splitKeys()?->through($frame, $operation) ?? [$operation($frame), null]);
    }

    private function withKeys(Handle $frame, ?SplitKeys $keys): Dataset
    {
        $label = $this->label();
        $isKept = $label !== null && array_key_exists($label, Frames::schema($frame));
        return Dataset::of(new FrameSource($frame, $isKept ? $label : null), $keys);
    }
}
