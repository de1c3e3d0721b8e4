<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Internal\Console\ColumnSummary;
use Talario\Internal\Splits;

/**
 * Finds the column that says when each row happened.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each sign of a time is a few conditions.
 */
final class TimeDetector
{
    /** A date that more rows lack is that of some event, such as a cancellation. */
    private const MOST_MISSING = 0.3;

    /** A number such as `year` with fewer values is no time axis. */
    private const FEWEST_NUMBERS = 20;

    /** Dates in no order that spread thinly over more years than this are birthdays, unless the name says otherwise. */
    private const GENERATION = 30;

    /**
     * Of several, it is the one that the rows are in order of, then one with a name such as `date`, and then the first.
     *
     * @param list<ColumnSummary> $columns
     */
    public static function find(Dataset $data, array $columns): ?ColumnSummary
    {
        [$best, $most] = [null, -1];
        $hasSeasons = preg_grep('/^(month|quarter|week)$/Di', array_column($columns, 'name')) !== [];
        $mayBeTime = static fn(ColumnSummary $column): bool => self::mayBeTime($column, $hasSeasons);
        foreach (array_filter($columns, $mayBeTime) as $column) {
            $times = $data->select($column->name)->dropMissing();
            [$isNamed, $isOrdered] = [ColumnName::Time->fits($column->name), self::isOrdered($times)];
            $isTime = $column->type === 'date'
                ? $isNamed || $isOrdered || !self::spansLives($column, $times)
                : $isOrdered || self::isCodedDate($column);
            $merit = (4 * (int) ($column->type === 'date')) + (2 * (int) $isOrdered) + (int) $isNamed;
            if ($isTime && $merit > $most) {
                [$best, $most] = [$column, $merit];
            }
        }
        return $best;
    }

    /** The latest year less the earliest, in a table of one column of dates. */
    public static function years(Dataset $dates): int
    {
        $name = (string) array_key_first($dates->schema());
        $sorted = $dates->sort($name);
        return (int) $sorted->slice(-1)->column($name)[0] - (int) $sorted->head(1)->column($name)[0];
    }

    /** @param bool $hasSeasons whether a column such as `month` is there, beside which even a few years are a time axis */
    private static function mayBeTime(ColumnSummary $column, bool $hasSeasons): bool
    {
        $fewest = $hasSeasons && strtolower($column->name) === 'year' ? 3 : self::FEWEST_NUMBERS;
        return (
            $column->missing <= (self::MOST_MISSING * ($column->missing + $column->present))
            && !ColumnName::Birth->fits($column->name)
            && (
                $column->type === 'date'
                    ? $column->distinct > 2
                    : $column->isNumeric()
                    && $column->distinct >= $fewest
                    && ColumnName::Time->fits($column->name)
            )
        );
    }

    /** Rising or falling, or so in a few runs, as when one series follows another. */
    private static function isOrdered(Dataset $times): bool
    {
        $ranks = Splits::numbers($times->source()->frame());
        $steps = $ranks['1:']->sub($ranks[':-1']);
        [$up, $down] = [(int) $steps->gt(0)->sum()->item(), (int) $steps->lt(0)->sum()->item()];
        return (10 * min($up, $down)) <= max($up, $down);
    }

    private static function spansLives(ColumnSummary $column, Dataset $dates): bool
    {
        $years = self::years($dates);
        return $years > self::GENERATION && $column->distinct < (200 * $years);
    }

    /** Such as 20250403, or the seconds or milliseconds since 1970. */
    private static function isCodedDate(ColumnSummary $column): bool
    {
        $within = static fn(float $least, float $most): bool => (
            (float) $column->min >= $least
            && (float) $column->max <= $most
        );
        return $within(19e6, 21e6) || $within(3e8, 4e9) || $within(3e11, 4e12);
    }
}
