<?php

declare(strict_types=1);

namespace Talario;

use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Frames;
use Talario\Internal\Selection\Candidates;
use Talario\Internal\Selection\CrossValidation;
use Talario\Internal\Selection\ParameterSearch;
use Talario\Internal\Selection\Scorer;
use Talario\Internal\Support\Check;
use Talario\Internal\Tables;
use Talario\ModelSelection\SearchResult;

/** Scores any estimator or pipeline on rows that it was not fitted on. */
final class ModelSelection
{
    private function __construct() {}

    /**
     * The score of a copy of the estimator on each fold, after fitting it on the others.
     *
     * @param int|iterable<array{Dataset, Dataset}> $cv a number of shuffled folds, which are stratified for a classifier;
     *     or pairs of training and test sets
     * @param null|string|callable(Estimator, Dataset): float $scoring a name such as 'roc_auc', or a function for which
     *     higher is better; by default, the estimator's `score`
     * @param string|Tensor|null $groups this and `$time` are as for `Dataset::splitBy()`
     * @return list<float>
     */
    public static function crossValScore(
        Estimator $estimator,
        Dataset $data,
        int|iterable $cv = 5,
        callable|string|null $scoring = null,
        ?int $randomState = null,
        string|Tensor|null $groups = null,
        ?string $time = null,
    ): array {
        return (new CrossValidation(__FUNCTION__, $data, $cv, $scoring, $randomState, $groups, $time))->scores(
            $estimator,
        );
    }

    /**
     * Cross-validates every combination of settings on the same folds. The other arguments are as for `crossValScore()`.
     *
     * @param callable(array<array-key, mixed>): Estimator $estimator makes an estimator or a pipeline with some settings
     * @param array<array-key, mixed> $paramGrid the values of each setting, or a list of such grids
     * @param int|iterable<array{Dataset, Dataset}> $cv
     * @param bool $refit whether to fit the best on all the rows
     * @param bool|callable(int, int, array<string, mixed>): mixed $progress whether to draw a bar, if standard error is a
     *     terminal; or a function of how many candidates are done, how many there are, and the latest result
     */
    public static function gridSearch(
        callable $estimator,
        array $paramGrid,
        Dataset $data,
        int|iterable $cv = 5,
        callable|string|null $scoring = null,
        ?int $randomState = null,
        string|Tensor|null $groups = null,
        ?string $time = null,
        bool $refit = true,
        bool|callable $progress = true,
    ): SearchResult {
        $validation = new CrossValidation(
            __FUNCTION__,
            $data,
            self::reusable($cv),
            $scoring,
            $randomState,
            $groups,
            $time,
        );
        return (new ParameterSearch($validation, $estimator, $progress))->run(Candidates::all($paramGrid), $refit);
    }

    /**
     * The same as `gridSearch()`, for `$nIter` random combinations.
     *
     * @param callable(array<array-key, mixed>): Estimator $estimator
     * @param array<array-key, mixed> $paramDistributions for each setting: a list of values, or a closure that makes
     *     one of a uniform number from 0 to 1
     * @param int|iterable<array{Dataset, Dataset}> $cv
     * @param bool|callable(int, int, array<string, mixed>): mixed $progress
     */
    public static function randomSearch(
        callable $estimator,
        array $paramDistributions,
        Dataset $data,
        int $nIter = 10,
        int|iterable $cv = 5,
        callable|string|null $scoring = null,
        ?int $randomState = null,
        string|Tensor|null $groups = null,
        ?string $time = null,
        bool $refit = true,
        bool|callable $progress = true,
    ): SearchResult {
        $validation = new CrossValidation(
            __FUNCTION__,
            $data,
            self::reusable($cv),
            $scoring,
            $randomState,
            $groups,
            $time,
        );
        $candidates = Seeded::run($randomState, static fn(): array => Candidates::drawn($paramDistributions, $nIter));
        return (new ParameterSearch($validation, $estimator, $progress))->run($candidates, $refit);
    }

    /**
     * How much a fitted estimator's score drops when one column is shuffled.
     *
     * @param null|string|callable(Estimator, Dataset): float $scoring as for `crossValScore()`
     * @return array<array-key, array{mean: float, std: float}> by column, the most important first
     */
    public static function permutationImportance(
        Estimator $estimator,
        Dataset $data,
        int $nRepeats = 5,
        callable|string|null $scoring = null,
        ?int $randomState = null,
    ): array {
        Check::atLeast('permutationImportance', 1, ['nRepeats' => $nRepeats]);
        $scorer = Scorer::of(__FUNCTION__, $scoring);
        $score = static fn(Dataset $rows): float => $scorer($estimator, $rows);
        [$baseline, $frame, $importances] = [$score($data), $data->source()->frame(), []];
        foreach (array_diff(array_keys($data->schema()), (array) ($data->label() ?? [])) as $column) {
            $drops = [];
            for ($repeat = 0; $repeat < $nRepeats; $repeat++) {
                $order = Seeded::run(
                    $randomState,
                    static fn(): Tensor => Tensor::randperm(count($data), device: 'cpu'),
                    $repeat,
                );
                $shuffled = Frames::take(Frames::select($frame, [$column]), $order);
                $drops[] = $baseline - $score($data->withFrame(Tables::join($frame, $shuffled)));
            }
            $importances[$column] = CrossValidation::summary($drops);
        }
        uasort($importances, static fn(array $a, array $b): int => $b['mean'] <=> $a['mean']);
        return $importances;
    }

    /**
     * A generator's folds as a list, since each candidate needs them.
     *
     * @param int|iterable<array{Dataset, Dataset}> $cv
     * @return int|list<array{Dataset, Dataset}>
     */
    private static function reusable(int|iterable $cv): int|array
    {
        return is_int($cv) ? $cv : iterator_to_array($cv, false);
    }
}
