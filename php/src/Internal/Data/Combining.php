<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Talario\Data\GroupBy;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/**
 * The methods of `Dataset` that bring rows together: by group, across tables, and along a series in time.
 *
 * @internal
 */
trait Combining
{
    abstract public function source(): Source;

    abstract public function splitKeys(): ?SplitKeys;

    abstract public function withFrame(Handle $frame): Dataset;

    /** @param Closure(Handle): Handle $operation */
    abstract private function withRows(Closure $operation): Dataset;

    /**
     * Groups of the rows that are equal in these columns. A missing cell is a key like any other.
     *
     * @param string|iterable<int|string> $columns
     */
    public function groupBy(string|iterable $columns): GroupBy
    {
        return new GroupBy(Dataset::of($this->source()), self::names($columns));
    }

    /**
     * With the columns of another dataset's rows that have the same key. A missing cell matches nothing.
     *
     * @param string|iterable<array-key, int|string> $on the key's columns, or `['ours' => 'theirs']` if their names differ
     * @param string $how inner, left, right, full, semi or anti
     * @param string $suffix for a column of the other dataset whose name this one has too
     */
    public function join(Dataset $other, string|iterable $on, string $how = 'inner', string $suffix = '_right'): Dataset
    {
        $theirs = is_string($on) ? [$on] : iterator_to_array($on);
        // PHP turns a numeric name into an int, so only the keys of a list are surely positions.
        $numbered = array_is_list(array_filter($theirs, is_int(...), ARRAY_FILTER_USE_KEY))
            ? []
            : $this->source()->schema();
        $own = static fn(int|string $key, mixed $name): mixed => is_int($key) && !array_key_exists($key, $numbered)
            ? $name
            : $key;
        /** @var list<int|string> $ours */
        $ours = array_map($own, array_keys($theirs), $theirs);
        if ($this->splitKeys() !== null && in_array($how, ['right', 'full'], strict: true)) {
            throw new ArgumentException(
                "join: a {$how} join may add rows that have no group or time to be split by; join before you split",
            );
        }
        $right = $other->source()->frame();
        return $this->withRows(
            static fn(Handle $left): Handle => Frames::join($left, $right, $ours, $theirs, $how, $suffix),
        );
    }

    /**
     * With a column such as `sales_lag12` for each lag: the cell that many rows back in the row's past.
     *
     * @param int|iterable<int> $lags
     * @param string|iterable<int|string> $orderBy the time: dates or numbers
     * @param string|iterable<int|string> $by the columns that tell one series from another
     * @param string $ties what rows with the same time see of each other: nothing, or with 'rowOrder' the earlier ones
     */
    public function lag(
        string $column,
        int|iterable $lags,
        string|iterable $orderBy,
        string|iterable|null $by = null,
        string $ties = 'exclude',
    ): Dataset {
        $lags = is_int($lags) ? [$lags] : iterator_to_array($lags, preserve_keys: false);
        if ($lags === [] || array_filter($lags, is_int(...)) !== $lags) {
            throw new ArgumentException('lag: lags must be an int or a list of them, not ' . Show::value($lags));
        }
        foreach ($lags as $lag) {
            Check::between('lag', 1, Check::MAX_SIZE, ['a lag' => $lag]);
        }
        return $this->withFrame(Frames::lag(
            $this->source()->frame(),
            $column,
            self::names($orderBy),
            self::names($by ?? []),
            $ties,
            $lags,
        ));
    }

    /**
     * With a column such as `sales_mean3`: an aggregate of the last rows of the row's past, which never holds the row.
     *
     * @param string $aggregate sum, mean, median, std, var, min, max or count
     * @param string|iterable<int|string> $orderBy
     * @param string|iterable<int|string> $by
     * @param ?int $minPeriods the fewest values that give a result. By default, the window must be full of them.
     */
    public function rolling(
        string $column,
        int $window,
        string $aggregate,
        string|iterable $orderBy,
        string|iterable|null $by = null,
        ?int $minPeriods = null,
        string $ties = 'exclude',
    ): Dataset {
        Check::between('rolling', 1, Check::MAX_SIZE, ['window' => $window]);
        Check::between('rolling', 1, $window, ['minPeriods' => $minPeriods ??= $window]);
        return $this->withFrame(Frames::rolling(
            $this->source()->frame(),
            $column,
            self::names($orderBy),
            self::names($by ?? []),
            $ties,
            $window,
            $aggregate,
            $minPeriods,
        ));
    }

    /**
     * @param string|iterable<int|string> $columns
     * @return list<int|string>
     */
    private static function names(string|iterable $columns): array
    {
        return is_string($columns) ? [$columns] : iterator_to_array($columns, preserve_keys: false);
    }
}
