<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Talario\Dataset;
use Talario\DType;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Splits;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Splits row positions in two: by time, by group, by both, or else row by row. The positions are int64 tensors on the
 * CPU, and a seed gives the same ones on every machine.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Groups, time and classes may each be absent.
 */
final class Splitter
{
    private readonly ?Handle $groups;
    private readonly ?Handle $time;

    /**
     * @param ?Handle $classes a table of each row's class, to split each class in proportion. A split by time cannot.
     * @param ?int $seed null keeps the rows or groups in order
     */
    public function __construct(
        private readonly int $rows,
        ?SplitKeys $keys,
        private readonly ?Handle $classes,
        private readonly ?int $seed,
    ) {
        [$this->groups, $this->time] = [$keys?->groups(), $keys?->time()];
    }

    /** A seed from the engine's generator, so that `Engine::manualSeed()` decides it. */
    public static function randomSeed(): int
    {
        return (int) Tensor::randint(PHP_INT_MAX, [1], device: 'cpu')->item();
    }

    /**
     * The rows for early stopping to train on, and to hold out. None are held out if the groups or times are too few.
     *
     * @param ?Tensor $classes each row's class number
     * @return array{Tensor, Tensor}
     */
    public static function validation(Dataset $data, float $fraction, ?Tensor $classes = null): array
    {
        [$rows, $classes] = [count($data), $classes?->to('cpu')];
        [$order, $size] = [Tensor::randperm($rows, device: 'cpu'), min((int) ($rows * $fraction), $rows - 1)];
        $keys = $data->splitKeys();
        $splitter = $keys === null
            ? new self($rows, null, self::strata($classes?->indexSelect(0, $order)), null)
            : new self($rows, $keys, self::strata($classes), self::randomSeed());
        /** @var ?array{Tensor, Tensor} $parts */
        $parts = match (true) {
            $size === 0 || $splitter->mostFolds() < 2 => null,
            $keys === null => array_map(static fn(Tensor $places): Tensor => $order->indexSelect(
                0,
                $places,
            ), array_reverse($splitter->split($size))),
            default => $splitter->split($rows - $size),
        };

        $parts = $parts === null || $classes === null ? $parts : $splitter->withEveryClass($classes, $parts);
        return (
            $parts === null || min(array_map(count(...), $parts)) === 0
                ? [$order, Tensor::arange(0, device: 'cpu')]
                : $parts
        );
    }

    /** A table of class numbers. */
    public static function strata(?Tensor $classes): ?Handle
    {
        return $classes === null ? null : Tables::fromMatrix($classes->unsqueeze(1), ['class']);
    }

    /** The number of rows, groups or times, whichever is least. */
    public function mostFolds(): int
    {
        $distinct = static fn(Handle $key): int => (int) Splits::numbers($key)->amax()->item() + 1;
        return min([$this->rows, ...array_map($distinct, array_filter([$this->groups, $this->time]))]);
    }

    /** @return array{Tensor, Tensor} `$size` rows, or as near to that as the groups and times allow, and the rest */
    public function split(int $size): array
    {
        $ratio = $size / $this->rows;
        return match (true) {
            $this->time !== null => $this->apart($ratio, Splits::byTime($this->time, $ratio)),
            $this->groups !== null => self::outsideAndIn(
                Splits::byGroup($this->groups, $ratio, $this->seed, $this->classes),
                1,
                $this->order(),
            ),
            default => Frames::partition($this->classes ?? $this->rows, $this->seed, $size),
        };
    }

    /**
     * @param int $gap how many times to leave out before each test set, in folds by time
     * @return Closure(int): array{Tensor, Tensor} gives the rows to train on for a fold, and the rows in it
     */
    public function folds(int $folds, int $gap = 0): Closure
    {
        $time = $this->time;
        if ($time !== null) {
            return fn(int $fold): array => $this->apart(1 - (1 / $folds), Splits::timeFold($time, $fold, $folds, $gap));
        }
        if ($this->groups === null) {
            return fn(int $fold): array => Frames::partition($this->classes ?? $this->rows, $this->seed, $folds, $fold);
        }
        [$numbers, $order] = [Splits::groupFolds($this->groups, $folds, $this->seed, $this->classes), $this->order()];
        return static fn(int $fold): array => self::outsideAndIn($numbers, $fold, $order);
    }

    /**
     * The same, but unshuffled rows are in the folds that scikit-learn's `StratifiedKFold` gives them.
     *
     * @return Closure(int): array{Tensor, Tensor}
     */
    public function innerFolds(int $folds): Closure
    {
        if ($this->classes === null || ($this->seed ?? $this->groups ?? $this->time) !== null) {
            return $this->folds($folds);
        }
        [$numbers, $order] = [Splits::stratifiedRuns($this->classes, $folds), $this->order()];
        return static fn(int $fold): array => self::outsideAndIn($numbers, $fold, $order);
    }

    /**
     * A class that has no row to train on could never be learnt, so its rows move there, each with its whole group.
     *
     * @param Tensor $classes each row's class number
     * @param array{Tensor, Tensor} $parts
     * @return array{Tensor, Tensor}
     */
    public function withEveryClass(Tensor $classes, array $parts): array
    {
        [$train, $test] = $parts;
        $lost = self::among($classes, $train)->logicalNot()->nonzero()->flatten();
        $units = $this->groups === null ? Tensor::arange($this->rows, device: 'cpu') : Splits::numbers($this->groups);
        $moves = self::among($units, $lost);
        return [
            Tensor::cat([self::without($train, $moves), $moves->nonzero()->flatten()]),
            self::without($test, $moves),
        ];
    }

    /**
     * Earlier and later rows with no group in common. A group that has both keeps only one or the other.
     *
     * @param float $ratio about the share of such groups that keep their earlier rows
     * @param array{Tensor, Tensor} $parts
     * @return array{Tensor, Tensor}
     */
    private function apart(float $ratio, array $parts): array
    {
        [$earlier, $later] = $parts;
        if ($this->groups === null) {
            return [$earlier, $later];
        }
        $groups = Splits::numbers($this->groups);
        $spans = self::among($groups, $earlier)->logicalAnd(self::among($groups, $later));
        $isTested = Splits::byGroup($this->groups, $ratio, $this->seed, $this->classes)->eq(1);
        return [
            self::without($earlier, $spans->logicalAnd($isTested)),
            self::without($later, $spans->logicalAnd($isTested->logicalNot())),
        ];
    }

    /** For each row, whether its number is that of one of these rows. */
    private static function among(Tensor $numbers, Tensor $rows): Tensor
    {
        return Tensor::zeros([(int) $numbers->amax()->item() + 1], DType::Int64, 'cpu')
            ->scatter(0, $numbers->indexSelect(0, $rows), 1)
            ->indexSelect(0, $numbers)
            ->gt(0);
    }

    private function order(): Tensor
    {
        return Frames::partition($this->rows, $this->seed, $this->rows)[0];
    }

    private static function without(Tensor $rows, Tensor $isLeftOut): Tensor
    {
        return $rows->maskedSelect($isLeftOut->indexSelect(0, $rows)->logicalNot());
    }

    /** @return array{Tensor, Tensor} the rows whose number is not this one, and those whose number is */
    private static function outsideAndIn(Tensor $numbers, int $number, Tensor $order): array
    {
        return [self::without($order, $numbers->eq($number)), self::without($order, $numbers->ne($number))];
    }
}
