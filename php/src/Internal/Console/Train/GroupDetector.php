<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Internal\Console\ColumnSummary;

/**
 * Finds the column that says which rows are of one customer, patient or the like.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each sign of an id is a few conditions.
 */
final class GroupDetector
{
    /** With fewer values, even a column named `customer` cannot be split. */
    private const FEWEST_NAMED = 5;

    /** With fewer, a column is a category unless its name says otherwise. */
    private const FEWEST = 15;

    /** The strengths of an effect from which it is there, would flatter the model, and gives each value one label. */
    private const SHOWS = 0.05;
    private const LEAKS = 0.3;
    private const DECIDES = 0.98;

    /**
     * Of several, it is the one that would leak most; and of nested ones, the outer.
     *
     * @param Dataset $data rows that have a label
     * @param list<ColumnSummary> $columns
     * @param list<string> $ignored which count only by their names
     */
    public static function find(Dataset $data, array $columns, array $ignored): ?ColumnSummary
    {
        $found = [];
        foreach ($columns as $column) {
            $isNamed = self::isNamed($column);
            if ($isNamed || self::mayHide($column) && !in_array($column->name, $ignored, true)) {
                $effect = new GroupEffect($data, $column->name);
                if ($isNamed || self::hides($column, $effect)) {
                    $found[] = [
                        $effect->isEvident ? round($effect->strength, 1) : 0.0,
                        $isNamed,
                        -$column->distinct,
                        $column,
                    ];
                }
            }
        }
        usort($found, static fn(array $a, array $b): int => array_slice($b, 0, 3) <=> array_slice($a, 0, 3));
        return $found[0][3] ?? null;
    }

    /** Whether its name makes it an id, and its values repeat. */
    public static function isNamed(ColumnSummary $column): bool
    {
        $fewest = match (true) {
            ColumnName::Entity->fits($column->name) => self::FEWEST_NAMED,
            ColumnName::Id->fits($column->name) && !ColumnName::Kind->fits($column->name) => max(
                10,
                sqrt($column->present) / 4,
            ),
            default => INF,
        };
        return (
            $column->distinct >= $fewest
            && $column->distinct < $column->present
            && in_array($column->type, ['int', 'string'], true)
        );
    }

    /** Whether it could be an id under another name. */
    private static function mayHide(ColumnSummary $column): bool
    {
        return (
            $column->distinct >= self::FEWEST
            && !$column->isVaried(0.75)
            && $column->type !== 'date'
            && !ColumnName::Kind->fits($column->name)
            && !ColumnName::Time->fits($column->name)
        );
    }

    /** Codes and whole numbers need less evidence than words and fractions, which are seldom ids. */
    private static function hides(ColumnSummary $column, GroupEffect $effect): bool
    {
        [$decides, $areMany] = [$effect->strength >= self::DECIDES, ($column->distinct ** 2) >= $column->present];
        $isText = $column->type === 'string';
        if (!$effect->isEvident || !$effect->isRough && !($isText && $areMany)) {
            return false;
        }
        if ($isText ? preg_match('/^\S*[\d@]\S*$/D', (string) $column->mode) !== 1 : $column->type !== 'int') {
            return $decides && $areMany;
        }
        // As in a study, whose subjects are numbered from 1 and listed one after another.
        $isNumbering = $effect->isInBlocks && ($isText || (float) $column->max <= $column->distinct);
        return (
            $decides
            || $areMany
            && !$column->isVaried(0.4)
            && $effect->strength >= ($isNumbering ? self::SHOWS : self::LEAKS)
        );
    }
}
