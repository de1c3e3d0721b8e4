<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Internal\Handle;
use Talario\Internal\Tables;

/**
 * Makes a table of one column from PHP's values, one at a time.
 *
 * @internal
 */
final class ColumnReader
{
    /** A date as a row shows it, or as `RowReader` writes a `DateTimeInterface`. */
    private const DATE = '/^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?$/D';

    /**
     * A program that gives strings could have given numbers, so they stay text, and are not read as a file's cells are.
     *
     * @param iterable<mixed> $values
     */
    public static function read(string $name, iterable $values, ?string $type): Handle
    {
        [$builder, $number, $hasStrings, $hasText] = [Tables::begin([]), 0, false, false];
        // @mago-expect analysis:mixed-assignment
        foreach ($values as $value) {
            // @mago-expect analysis:mixed-assignment
            $cell = RowReader::value($value);
            if (!$hasText && is_string($cell)) {
                [$hasStrings, $hasText] = [true, preg_match(self::DATE, $cell) !== 1];
            }
            Tables::addRow($builder, [$name => $cell], ++$number, true);
        }
        $type ??= match (true) {
            $hasText => 'string',
            $hasStrings => 'date',
            $number === 0 => 'float',
            default => null,
        };
        return Tables::finish($builder, $type === null ? [] : [$name => $type]);
    }
}
