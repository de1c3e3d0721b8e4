<?php

declare(strict_types=1);

namespace Talario;

use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Frames;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Tables;

/** Scores any estimator or pipeline on rows that it was not fitted on. */
final class ModelSelection
{
    private function __construct() {}

    /**
     * The score of a copy of the estimator on each fold, after fitting it on the others.
     *
     * @param int|iterable<array{Dataset, Dataset}> $cv a number of shuffled folds, which are stratified for a classifier;
     *     or pairs of training and test sets
     * @param ?callable(Estimator, Dataset): float $scoring in place of the estimator's `score`
     * @return list<float>
     */
    public static function crossValScore(
        Estimator $estimator,
        Dataset $data,
        int|iterable $cv = 5,
        ?callable $scoring = null,
        ?int $randomState = null,
    ): array {
        if (is_int($cv)) {
            Check::between('crossValScore', 2, count($data), ['cv' => $cv]);
            $cv = $data->folds($cv, $randomState, stratify: self::classifies($estimator));
        }
        $scoring ??= self::score(...);
        return Seeded::run($randomState, static function () use ($estimator, $cv, $scoring): array {
            $scores = [];
            foreach ($cv as [$train, $test]) {
                $scores[] = TypeCheck::like(
                    $scoring((clone $estimator)->fit($train), $test),
                    0.0,
                    'crossValScore: a score',
                );
            }
            return $scores;
        });
    }

    /**
     * How much a fitted estimator's score drops when one column is shuffled.
     *
     * @param ?callable(Estimator, Dataset): float $scoring in place of the estimator's `score`
     * @return array<array-key, array{mean: float, std: float}> by column, the most important first
     */
    public static function permutationImportance(
        Estimator $estimator,
        Dataset $data,
        int $nRepeats = 5,
        ?callable $scoring = null,
        ?int $randomState = null,
    ): array {
        Check::atLeast('permutationImportance', 1, ['nRepeats' => $nRepeats]);
        $scoring ??= self::score(...);
        $score = static fn(Dataset $rows): float => TypeCheck::like(
            $scoring($estimator, $rows),
            0.0,
            'permutationImportance: a score',
        );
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
            $importances[$column] = self::summary($drops);
        }
        uasort($importances, static fn(array $a, array $b): int => $b['mean'] <=> $a['mean']);
        return $importances;
    }

    private static function classifies(Estimator $estimator): bool
    {
        return $estimator instanceof Pipeline
            ? self::classifies($estimator->estimator())
            : $estimator instanceof Classifier;
    }

    private static function score(Estimator $estimator, Dataset $data): float
    {
        return $estimator->score($data);
    }

    /**
     * @param list<float> $values
     * @return array{mean: float, std: float}
     */
    private static function summary(array $values): array
    {
        $mean = array_sum($values) / count($values);
        $squares = array_map(static fn(float $value): float => ($value - $mean) ** 2, $values);
        return ['mean' => $mean, 'std' => sqrt(array_sum($squares) / count($values))];
    }
}
