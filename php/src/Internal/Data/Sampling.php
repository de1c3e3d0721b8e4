<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Generator;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Frames;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * The methods of `Dataset` that pick rows by position. Without a seed, they follow `Engine::manualSeed()`.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each method checks its own arguments.
 */
trait Sampling
{
    abstract public function source(): Source;

    abstract public function count(): int;

    abstract public function splitKeys(): ?SplitKeys;

    /** A view of some rows. The arguments are as for `array_slice`. */
    public function slice(int $offset, ?int $length = null): Dataset
    {
        $count = $this->count();
        $start = $offset < 0 ? max(0, $count + $offset) : min($offset, $count);
        $length = min($length ?? $count, $count - $start);
        $length = $length < 0 ? max(0, $count - $start + $length) : $length;
        return Dataset::of($this->source()->slice($start, $length), $this->splitKeys()?->slice($start, $length));
    }

    /** A view of the first rows. Echo it to see them. */
    public function head(int $rows = 5): Dataset
    {
        return $this->slice(0, $rows);
    }

    public function shuffle(?int $seed = null): Dataset
    {
        return $this->take(Frames::partition($this->count(), $seed ?? Splitter::randomSeed(), $this->count())[0]);
    }

    /**
     * The same rows, of which every later split keeps each group on one side, and tests on later times than it trains
     * on. That includes the splits inside an estimator, and holds after the columns are dropped.
     *
     * @param string|Tensor|null $groups a column such as a customer's id, or a number for each row
     * @param ?string $time a column of dates or numbers. With neither, rows are split one by one again.
     */
    public function splitBy(string|Tensor|null $groups = null, ?string $time = null): Dataset
    {
        return Dataset::of($this->source())->keyed('splitBy', $groups, $time);
    }

    /**
     * A share of the rows, and the rest. Both parts remember `$groups` and `$time`, which are as for `splitBy()`.
     *
     * @param bool|string $stratify a column whose values keep their proportions in both parts, or true for the label
     * @return array{Dataset, Dataset}
     */
    public function split(
        float $ratio = 0.8,
        ?int $seed = null,
        bool|string $stratify = false,
        bool $shuffle = true,
        string|Tensor|null $groups = null,
        ?string $time = null,
    ): array {
        Check::between('split', 0, 1, ['ratio' => $ratio]);
        [$data, $size] = [$this->keyed('split', $groups, $time), (int) round($ratio * $this->count())];
        if ($size === 0 || $size === $this->count()) {
            throw new ArgumentException("split: a ratio of {$ratio} leaves one part of {$this->count()} rows empty");
        }
        return (
            $shuffle || $stratify !== false || $data->splitKeys() !== null
                ? $data->parts('split', $data->splitter('split', $seed, $stratify, $shuffle)->split($size))
                : [$this->slice(0, $size), $this->slice($size)]
        );
    }

    /**
     * For k-fold cross-validation: `[$train, $test]`, with each fold in turn as the test set.
     *
     * @param bool|string $stratify a column whose values keep their proportions in every fold, or true for the label
     * @param string|Tensor|null $groups as for `splitBy()`
     * @return Generator<int, array{Dataset, Dataset}>
     */
    public function folds(
        int $folds = 5,
        ?int $seed = null,
        bool|string $stratify = false,
        bool $shuffle = true,
        string|Tensor|null $groups = null,
    ): Generator {
        Check::between('folds', 2, $this->count(), ['folds' => $folds]);
        $data = $this->keyed('folds', $groups, null);
        return $data->pairs('folds', $folds, $data->splitter('folds', $seed, $stratify, $shuffle)->folds($folds));
    }

    /**
     * `[$train, $test]`, where each test set is the next span of times, and its training set has the rows before it.
     *
     * @param string $time a column of dates or numbers. Equal times stay together.
     * @param int $gap how many different times to leave out before each test set
     * @return Generator<int, array{Dataset, Dataset}>
     */
    public function timeFolds(string $time, int $folds = 5, int $gap = 0): Generator
    {
        Check::between('timeFolds', 2, $this->count(), ['folds' => $folds]);
        Check::atLeast('timeFolds', 0, ['gap' => $gap]);
        $data = $this->keyed('timeFolds', null, $time);
        return $data->pairs('timeFolds', $folds, $data->splitter('timeFolds', 0, false, true)->folds($folds, $gap));
    }

    /**
     * The rows at these positions.
     *
     * @internal
     */
    public function take(Tensor $rows): Dataset
    {
        return Dataset::of($this->source()->take($rows), $this->splitKeys()?->take($rows));
    }

    /**
     * With these split keys in place of its own, where they are given.
     *
     * @internal
     */
    public function keyed(string $method, string|Tensor|null $groups, ?string $time): Dataset
    {
        $data = Dataset::of($this->source(), $this->splitKeys());
        return Dataset::of($this->source(), SplitKeys::of($data, $method, $groups, $time));
    }

    private function splitter(string $method, ?int $seed, bool|string $stratify, bool $shuffle): Splitter
    {
        $source = $this->source();
        if (is_string($stratify) && ($source->schema()[$stratify] ?? 'sparse') === 'sparse') {
            throw new ArgumentException(
                "{$method}: stratify must be true, for the label, or the name of a column of classes; "
                . "there is no such column '{$stratify}'",
            );
        }
        if ($stratify !== false && $this->splitKeys()?->time() !== null) {
            throw new ArgumentException("{$method}: rows that are split by time cannot be stratified");
        }
        $classes = match ($stratify) {
            false => null,
            true, $source->label() => $source->labelFrame(),
            default => Frames::select($source->frame(), [$stratify]),
        };
        return new Splitter(
            $this->count(),
            $this->splitKeys(),
            $classes,
            $shuffle ? $seed ?? Splitter::randomSeed() : null,
        );
    }

    /**
     * @param Closure(int): array{Tensor, Tensor} $fold
     * @return Generator<int, array{Dataset, Dataset}>
     */
    private function pairs(string $method, int $folds, Closure $fold): Generator
    {
        // The first fold is made here, so that bad arguments throw at the call.
        $first = $fold(0);
        return (function () use ($method, $folds, $fold, $first): Generator {
            for ($index = 0; $index < $folds; $index++) {
                yield $this->parts($method, $index === 0 ? $first : $fold($index));
            }
        })();
    }

    /**
     * @param array{Tensor, Tensor} $rows
     * @return array{Dataset, Dataset}
     */
    private function parts(string $method, array $rows): array
    {
        return (
            min(count($rows[0]), count($rows[1])) > 0
                ? [$this->take($rows[0]), $this->take($rows[1])]
                : throw new ArgumentException(
                    "{$method}: the groups are too few for each part to have its own groups and times; split by only one",
                )
        );
    }
}
