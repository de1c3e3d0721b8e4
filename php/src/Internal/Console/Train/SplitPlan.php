<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputOption;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Console\ColumnSummary;
use Talario\Internal\Console\Flags;
use Talario\Internal\Console\TableFile;
use Talario\Internal\Console\Terminal;
use Talario\Internal\Splits;
use Talario\Internal\Tables;

/**
 * By which columns `train` splits a table: those that the flags name, or else those that it finds.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Groups and time may each be named, refused or found.
 */
final class SplitPlan
{
    /** An id with this many rows, at most of the table's times, may be a series. */
    private const SERIES_LENGTH = 8;

    public readonly ?ColumnSummary $groups;
    public readonly ?ColumnSummary $time;

    /** An id whose values are series to forecast, so that each is on both sides. */
    private readonly ?ColumnSummary $series;

    private readonly Dataset $data;

    /** @param Dataset $data rows that have a label, from `withIgnoredTypes()` */
    public function __construct(Dataset $data, LearningTask $task, Flags $flags)
    {
        $ignored = $flags->texts('ignore');
        $data = self::withRankedPeriods($data);
        $this->data = $data;
        $columns = ColumnSummary::all($data->drop((string) $data->label()));
        $this->time =
            self::named($flags, 'time', $columns)
            ?? ($flags->bool('no-time') ? null : TimeDetector::find($data, $columns));
        $named = self::named($flags, 'groups', $columns);
        $found = $named !== null || $flags->bool('no-groups') ? null : GroupDetector::find($data, $columns, $ignored);
        $this->series = $found !== null && $task === LearningTask::Regression && $this->isSeries($found)
            ? $found
            : null;
        $this->groups = $named ?? ($this->series === null ? $found : null);
    }

    /** Ignored columns were read as text, but one may still say when each row happened. Each that could is read again. */
    public static function withIgnoredTypes(Dataset $all, TableFile $file, Flags $flags): Dataset
    {
        $time = $flags->text('time');
        foreach ($flags->bool('no-time') ? [] : $flags->texts('ignore') as $name) {
            $first = (string) ($all->select($name)->dropMissing()->head(1)->column($name)[0] ?? '');
            $mayBeTime =
                ColumnName::Time->fits($name) || preg_match('/^\w{1,9}[ .\/-]\w{1,9}[ .,\/-]+\d{1,4}\b/', $first) === 1;
            if ($time === null ? !$mayBeTime : $name !== $time) {
                continue;
            }
            try {
                $typed = $file->load(array_fill_keys(array_diff(array_keys($all->schema()), [$name]), 'string'));
                $all = $all->withFrame(Tables::join($all->source()->frame(), $typed->select($name)->source()->frame()));
            } catch (FileException $error) {
                // A bad cell in an ignored column is no error, but the time must not be lost without a word.
                if ($time !== null) {
                    throw $error;
                }
                Terminal::print(
                    "'{$name}' cannot be read as a time; to split by it, pass --time and correct what that names",
                );
            }
        }
        return $all;
    }

    public static function addOptions(Command $command): void
    {
        $command
            ->addOption(
                'groups',
                null,
                InputOption::VALUE_REQUIRED,
                'The column of ids to keep on one side; by default, it is found',
            )
            ->addOption('no-groups', null, InputOption::VALUE_NONE, 'Let the rows of an id be on both sides')
            ->addOption(
                'time',
                null,
                InputOption::VALUE_REQUIRED,
                'The column whose latest rows are held out; by default, it is found',
            )
            ->addOption('no-time', null, InputOption::VALUE_NONE, 'Hold out rows of any time');
    }

    /** The same rows, with their groups and times. A row without a time counts as the earliest, and so is never scored. */
    public function apply(Dataset $used): Dataset
    {
        [$keys, $time] = [$this->data, $this->time?->name];
        if ($time !== null && $this->time?->missing !== 0) {
            $keys = $keys->fillMissing([$time => $keys->select($time)->sort($time)->head(1)->column($time)[0]]);
        }
        return Dataset::of($used->source(), $keys->splitBy($this->groups?->name, $time)->splitKeys());
    }

    /**
     * The numbers of series are names, and have no order.
     *
     * @param array<array-key, string> $declared the types that the user gave
     */
    public function withSeriesAsText(Dataset $data, array $declared): Dataset
    {
        return $data->cast($this->series === null ? [] : array_diff_key([$this->series->name => 'string'], $declared));
    }

    /** @return list<list<string>> */
    public function report(): array
    {
        [$groups, $time, $series] = [$this->groups?->name, $this->time?->name, $this->series?->name];
        $lines = array_filter([
            $time === null ? null : "by time: the latest rows of '{$time}' are held out (see --time, --no-time)",
            $groups === null ? null : "by group: each '{$groups}' is on one side (see --groups, --no-groups)",
            $series === null ? null : "not by group: each '{$series}' is a series to forecast (see --groups)",
        ]);
        $row = static fn(string $line): array => ['split', $line];
        return array_map($row, $lines === [] ? ['at random (see --groups, --time)'] : array_values($lines));
    }

    /** As in a table of each shop's sales by week. A label that stays the same for each id has nothing to forecast. */
    private function isSeries(ColumnSummary $id): bool
    {
        return (
            $this->time !== null
            && ($id->present / $id->distinct) >= max(self::SERIES_LENGTH, $this->time->distinct / 2)
            && (new GroupEffect($this->data, $id->name))->strength < 0.999
        );
    }

    /** @param list<ColumnSummary> $columns */
    private static function named(Flags $flags, string $flag, array $columns): ?ColumnSummary
    {
        $name = $flags->text($flag);
        if ($name !== null && $flags->bool("no-{$flag}")) {
            throw new InvalidOptionException("pass --{$flag} or --no-{$flag}, not both");
        }
        return $name === null
            ? null
            : array_column($columns, null, 'name')[$name] ?? throw new ArgumentException(
                "--{$flag} must name a column other than the label, and there is none called '{$name}'",
            );
    }

    /** Text such as 2024-Q1 or 2024-W07 sorts as its times do. */
    private static function withRankedPeriods(Dataset $data): Dataset
    {
        foreach (array_diff(array_keys($data->schema(), 'string', true), [$data->label()]) as $name) {
            $column = $data->select([$name]);
            $others = preg_grep(
                '/^\d{4}[- ]?(Q[1-4]|[WM]\d\d)$/D',
                array_map(strval(...), $column->head(100)->column((string) $name)),
                PREG_GREP_INVERT,
            );
            if ($others === [] && count($column->dropMissing()) === count($data)) {
                $ranks = Tables::fromMatrix(Splits::numbers($column->source()->frame())->unsqueeze(1), [$name]);
                $data = $data->withFrame(Tables::join($data->source()->frame(), $ranks));
            }
        }
        return $data;
    }
}
