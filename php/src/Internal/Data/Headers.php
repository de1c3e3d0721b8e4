<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Tables;

/**
 * Finds a model's columns in its input: by their exact names, or in another Unicode form, or in another case where that
 * leaves one candidate.
 *
 * @internal
 */
final class Headers
{
    /**
     * The dataset, with the model's names for its columns.
     *
     * @param array<array-key, mixed> $columns the model's, as keys
     */
    public static function rename(array $columns, Dataset $data): Dataset
    {
        $own = $data->schema();
        $lacking = array_diff_key($columns, $own);
        if ($lacking === []) {
            return $data;
        }
        $found = self::find($lacking, array_diff_key($own, $columns));
        $name = array_key_first(array_diff_key($lacking, $found));
        return $name === null
            ? $data->rename(array_flip($found))
            : throw new ArgumentException("the model needs a column '{$name}', which is not there");
    }

    /**
     * The cells of a row that the model needs, under its names.
     *
     * @param array<array-key, mixed> $columns the model's, as keys
     * @param array<array-key, mixed> $row
     * @return array<array-key, mixed>
     */
    public static function pick(array $columns, array $row, int $number): array
    {
        $cells = array_intersect_key($row, $columns);
        if (count($cells) === count($columns)) {
            return $cells;
        }
        foreach (self::find(array_diff_key($columns, $cells), array_diff_key($row, $columns)) as $name => $key) {
            $cells[$name] = $row[$key];
        }
        $lacking = implode("', '", array_keys(array_diff_key($columns, $cells)));
        return count($cells) === count($columns)
            ? $cells
            : throw new ArgumentException("row {$number} lacks '{$lacking}'; give null for a value that is missing");
    }

    /**
     * @param array<array-key, mixed> $lacking
     * @param array<array-key, mixed> $spare
     * @return array<array-key, array-key> for each lacking key, the spare key that matches it and no other
     */
    private static function find(array $lacking, array $spare): array
    {
        [$names, $keys] = [array_keys($lacking), array_keys($spare)];
        $positions = array_filter(array_combine($names, Tables::match($names, $keys)), is_int(...));
        $claims = array_count_values($positions);
        $unique = array_filter($positions, static fn(int $position): bool => $claims[$position] === 1);
        return array_map(static fn(int $position): int|string => $keys[$position], $unique);
    }
}
