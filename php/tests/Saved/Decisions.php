<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\Dataset;

/** What `record_decisions.py` recorded, and the table that it did so on. */
final class Decisions
{
    public static function recorded(string $part): array
    {
        return json_decode(file_get_contents(__DIR__ . '/../fixtures/decisions.json'), true)[$part];
    }

    /** The features and one of the labels, split by the columns `group` or `day` where they are named. */
    public static function labelled(string $label, ?string $groups = null, ?string $time = null): Dataset
    {
        $columns = self::recorded('table');
        return self::table($columns + ['day' => array_keys($columns['a'])], $label)
            ->splitBy($groups, $time)
            ->select(['a', 'b', 'c', $label]);
    }

    public static function table(array $columns, ?string $label = null): Dataset
    {
        $row = static fn(mixed ...$cells): array => array_combine(array_keys($columns), $cells);
        return Dataset::fromRows(array_map($row, ...array_values($columns)), $label);
    }
}
