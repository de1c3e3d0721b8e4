<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Internal\Console\ColumnSummary;

/**
 * Decides how `train` uses a column, from its type, its name and its cells.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each sign of an id is a few conditions.
 */
final class RoleDetector
{
    private const SAMPLED_ROWS = 1000;

    /** Text with at most this many distinct values that repeat is categorical, even if the values are sentences. */
    private const FEW_CATEGORIES = 100;

    /** The fewest rows in which all-distinct values suggest an id. In fewer, that may be chance. */
    private const FEWEST_IDS = 10;

    private const ID_NAME = '/(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^index$|^__index_level_\d+__$|^unnamed: 0$)|[a-z](Id|ID)$/D';
    private const COUNTER_NAME = '/^[\W\d]*$|(^|[\W_])(n|no|nr|num|number|row|rownames|idx|serial)\.?$/Di';
    private const WITHOUT_SPACES = '/[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4}/u';
    private const SEVERAL_WORDS = '/[\pL\pN][\pL\pM\pN].*\s.*[\pL\pN][\pL\pM\pN]/su';

    /** @param bool $isDeclared whether the user gave its type, and so wants it used */
    public static function of(ColumnSummary $column, Dataset $data, bool $isDeclared): Role
    {
        $role = match (true) {
            $column->present === 0 => Role::Blank,
            // With one value, as from a checkbox, the empty cells carry the information.
            $column->distinct === 1 => $column->missing === 0 ? Role::Constant : Role::Category,
            $column->type === 'string' => self::ofText($column, self::sample($column, $data)),
            $column->type === 'bool' => $column->missing === 0 ? Role::Boolean : Role::Category,
            $column->type === 'date' => preg_grep('/:/', self::sample($column, $data)) === [] ? Role::Date : Role::Time,
            default => Role::Number,
        };
        return !$isDeclared && $column->distinct > 1 && self::isId($column, $role, $data) ? Role::Id : $role;
    }

    /** @param list<string> $sample */
    private static function ofText(ColumnSummary $column, array $sample): Role
    {
        $mostly = static fn(string $pattern): bool => (
            (2 * count((array) preg_grep($pattern, $sample))) >= count($sample)
        );
        return match (true) {
            $column->distinct <= self::FEW_CATEGORIES && !$column->isVaried(0.5) => Role::Category,
            $mostly(self::WITHOUT_SPACES) => Role::Characters,
            $mostly(self::SEVERAL_WORDS) => Role::Words,
            default => Role::Category,
        };
    }

    /** A column whose values repeat is never an id, whatever its name. */
    private static function isId(ColumnSummary $column, Role $role, Dataset $data): bool
    {
        $isNamed = preg_match(self::ID_NAME, $column->name) === 1;
        return (
            $column->isVaried(0.9)
            && match ($column->type) {
                'string' => $isNamed || $role === Role::Category && $column->present >= self::FEWEST_IDS,
                'int' => $isNamed || self::isRowNumber($column, $data),
                default => false,
            }
        );
    }

    /**
     * Whether it just numbers the rows. 1, 2, 3… is real data if it has a name such as `day`, or is the only feature.
     */
    private static function isRowNumber(ColumnSummary $column, Dataset $data): bool
    {
        $rows = count($data);
        return (
            preg_match(self::COUNTER_NAME, $column->name) === 1
            && $rows >= self::FEWEST_IDS
            && $column->distinct === $rows
            && (
                in_array([$column->min, $column->max], [[0.0, $rows - 1.0], [1.0, (float) $rows]], true)
                || self::isUnnamedIndex($column, $data)
            )
            && $data->source()->width() > 1
        );
    }

    /** pandas and R write their index first, with no name, and it has gaps after a filter. */
    private static function isUnnamedIndex(ColumnSummary $column, Dataset $data): bool
    {
        [$first, $second] = [...array_keys($data->schema()), null];
        return (string) $first === $column->name && in_array($first, ['', 0, 'rownames'], true) && is_string($second);
    }

    /** @return list<string> the first 200 characters of evenly spaced cells */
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
