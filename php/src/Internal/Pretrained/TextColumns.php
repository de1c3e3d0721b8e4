<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;

/**
 * Finds and reads the text columns of a dataset.
 *
 * @internal
 */
final class TextColumns
{
    /** How many texts PHP holds at a time. */
    public const ROWS_AT_ONCE = 1024;

    /**
     * @param ?list<int|string> $named
     * @return list<string> the named columns, or else all text columns but the label
     */
    public static function of(Dataset $data, ?array $named): array
    {
        $schema = $named === null ? array_intersect($data->schema(), ['string']) : $data->select($named)->schema();
        $columns = array_values(array_diff(array_map(strval(...), array_keys($schema)), [$data->label()]));
        return $columns !== []
            ? $columns
            : throw new ArgumentException('the dataset has no column of text but its label');
    }

    /** The named column, or else the only text column. `$advice` ends the error if there are several. */
    public static function one(Dataset $data, ?string $named, string $advice): string
    {
        $columns = self::of($data, $named === null ? null : [$named]);
        return count($columns) === 1
            ? $columns[0]
            : throw new ArgumentException('the dataset has texts in ' . Show::value($columns) . "; {$advice}");
    }

    /**
     * @template T
     * @param Closure(non-empty-array<int, string>): T $run takes texts under the numbers of their rows
     * @return list<T> its result for each chunk of the column
     */
    public static function map(Dataset $data, string $column, Closure $run): array
    {
        [$texts, $results] = [$data->select($column)->cast([$column => 'string']), []];
        for ($start = 0; $start < count($texts); $start += self::ROWS_AT_ONCE) {
            $some = array_map(strval(...), $texts->slice($start, self::ROWS_AT_ONCE)->column($column));
            /** @var non-empty-array<int, string> $rows */
            $rows = array_combine(array_map(static fn(int $at): int => $start + $at, array_keys($some)), $some);
            $results[] = $run($rows);
        }
        return $results;
    }
}
