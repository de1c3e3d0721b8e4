<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Dataset;

/**
 * Works out what a column is for from its type, its name and its cells.
 *
 * @internal
 */
final class Roles
{
    private const SAMPLED_ROWS = 1000;

    /** In fewer rows, values differ by chance. */
    private const FEWEST_IDS = 10;

    private const ID_NAME = '/(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^index$|^unnamed: 0$)|[a-z](Id|ID)$/D';

    /** @param bool $isDeclared whether the user gave its type, and so means it to be used */
    public static function of(ColumnSummary $column, Dataset $data, bool $isDeclared): Role
    {
        return match (true) {
            $column->present === 0 => Role::Blank,
            // A category also says something by being absent.
            $column->distinct === 1 && ($column->type !== 'string' || $column->missing === 0) => Role::Constant,
            $column->type === 'string' => self::ofText($column, $data, $isDeclared),
            $column->type === 'bool' => Role::Truth,
            $column->type === 'date' => preg_grep('/:/', self::sample($column, $data)) === [] ? Role::Date : Role::Time,
            !$isDeclared && self::isNumberedId($column, $data) => Role::Id,
            default => Role::Number,
        };
    }

    private static function ofText(ColumnSummary $column, Dataset $data, bool $isDeclared): Role
    {
        $role = TextKind::of($column, self::sample($column, $data));
        $areCodes = $role === Role::Category && $column->isVaried(0.9) && $column->present >= self::FEWEST_IDS;
        return !$isDeclared && ($areCodes || self::isNamedId($column)) ? Role::Id : $role;
    }

    private static function isNumberedId(ColumnSummary $column, Dataset $data): bool
    {
        return $column->type === 'int' && (self::isNamedId($column) || self::countsRows($column, $data));
    }

    private static function isNamedId(ColumnSummary $column): bool
    {
        return preg_match(self::ID_NAME, $column->name) === 1 && $column->isVaried(0.5);
    }

    /** Beside the label alone, 1, 2, 3 is the x of a curve. */
    private static function countsRows(ColumnSummary $column, Dataset $data): bool
    {
        $rows = count($data);
        return (
            $rows >= self::FEWEST_IDS
            && count($data->schema()) > 2
            && $column->distinct === $rows
            && in_array([$column->min, $column->max], [[0.0, $rows - 1.0], [1.0, (float) $rows]], true)
        );
    }

    /** @return list<string> the starts of some cells from all over the table */
    private static function sample(ColumnSummary $column, Dataset $data): array
    {
        $cells = $data->select($column->name)->dropMissing();
        $step = intdiv(count($cells), self::SAMPLED_ROWS) + 1;
        return array_map(
            static fn(int $at): string => (string) preg_replace(
                '/^(.{200}).+/su',
                '$1',
                (string) $cells->slice($at * $step, 1)->column($column->name)[0],
            ),
            range(0, intdiv(count($cells) - 1, $step)),
        );
    }
}
