<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use BackedEnum;
use DateTimeInterface;
use Generator;
use JsonSerializable;
use Stringable;
use Talario\Exception\ArgumentException;
use Talario\Internal\Handle;
use Talario\Internal\Tables;
use Traversable;
use UnitEnum;

/**
 * Hands rows to a native table one at a time, so that PHP never holds more than one.
 *
 * @internal
 */
final class RowReader
{
    /**
     * @param iterable<mixed> $rows
     * @param ?array<array-key, mixed> $columns if given, every row must have these keys, and its others are left out
     * @return Handle the builder
     */
    public static function read(iterable $rows, Handle $builder, ?array $columns = null): Handle
    {
        $number = 0;
        // @mago-expect analysis:mixed-assignment
        foreach ($rows as $row) {
            $cells = self::cells($row, ++$number);
            $cells = $columns === null ? $cells : Headers::pick($columns, $cells, $number);
            if (!Tables::addRow($builder, $cells, $number, false)) {
                Tables::addRow($builder, array_map(self::value(...), $cells), $number, true);
            }
        }
        return $builder;
    }

    /**
     * Checks that all rows have their keys in one order, for a model that takes cells by position.
     *
     * @param iterable<mixed> $rows
     * @return Generator<int, array<array-key, mixed>>
     */
    public static function inOneOrder(iterable $rows): Generator
    {
        [$number, $first] = [0, null];
        // @mago-expect analysis:mixed-assignment
        foreach ($rows as $row) {
            $cells = self::cells($row, ++$number);
            $first ??= array_keys($cells);
            if (count($cells) === count($first) && array_keys($cells) !== $first) {
                throw new ArgumentException(
                    "the model takes cells by position, and row {$number} does not have the keys of row 1 in their order",
                );
            }
            yield $cells;
        }
    }

    /** @return array<array-key, mixed> */
    public static function cells(mixed $row, int $number): array
    {
        // @mago-expect analysis:mixed-assignment
        $row = $row instanceof JsonSerializable ? $row->jsonSerialize() : $row;
        return match (true) {
            is_array($row) => $row,
            $row instanceof Traversable => iterator_to_array($row),
            is_object($row) => get_object_vars($row),
            default => throw new ArgumentException(
                "row {$number} must be an array of cells, not "
                . get_debug_type($row)
                . '; one row also goes in a list',
            ),
        };
    }

    /** The value that an object stands for in a cell. Anything else is left for the table to take or refuse. */
    public static function value(mixed $cell): mixed
    {
        return match (true) {
            $cell instanceof DateTimeInterface => $cell->format('Y-m-d H:i:s.u'),
            $cell instanceof BackedEnum => $cell->value,
            $cell instanceof UnitEnum => $cell->name,
            $cell instanceof Stringable => (string) $cell,
            default => $cell,
        };
    }
}
