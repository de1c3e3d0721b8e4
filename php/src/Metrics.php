<?php

declare(strict_types=1);

namespace Talario;

use Talario\Internal\Metrics\Arguments;
use Talario\Internal\Metrics\ClassScores;
use Talario\Internal\Metrics\Confusion;
use Talario\Internal\Metrics\Queries;
use Talario\Internal\Metrics\Report;
use Talario\Internal\RegressionMetrics;
use Talario\Internal\Scores;
use Talario\Internal\Support\Check;
use Talario\Metrics\CalibrationCurve;
use Talario\Metrics\PrecisionRecallCurve;
use Talario\Metrics\RocCurve;

/**
 * How good predictions are, by scikit-learn's definitions. The two arrays are paired by position.
 *
 * Labels are all strings, all numbers or all booleans, and are never converted: '007' is not '7'. Text matches in any
 * Unicode form, and in any case unless one array has both spellings. Results by class are keyed by the label as text.
 * @mago-expect lint:too-many-methods Each metric is one.
 */
final class Metrics
{
    private function __construct() {}

    /**
     * The share of predictions that are right.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function accuracy(array $actual, array $predicted): float
    {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->accuracy;
    }

    /**
     * The mean recall of the classes in `$actual`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function balancedAccuracy(array $actual, array $predicted): float
    {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->balancedAccuracy();
    }

    /**
     * The share of a class's predictions that are right, or 0 if there are none.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     * @param string|null $average 'binary' for the class `$posLabel`, 'micro', 'macro', 'weighted', or null for each class
     * @param bool|int|float|string|null $posLabel 1 or true by default
     * @return ($average is null ? array<array-key, float> : float)
     */
    public static function precision(
        array $actual,
        array $predicted,
        ?string $average = 'binary',
        bool|int|float|string|null $posLabel = null,
    ): float|array {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->score(
            Confusion::PRECISION,
            $average,
            $posLabel,
        );
    }

    /**
     * The share of a class's rows that are found, or 0 if there are none. The options are those of `precision()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     * @return ($average is null ? array<array-key, float> : float)
     */
    public static function recall(
        array $actual,
        array $predicted,
        ?string $average = 'binary',
        bool|int|float|string|null $posLabel = null,
    ): float|array {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->score(
            Confusion::RECALL,
            $average,
            $posLabel,
        );
    }

    /**
     * The harmonic mean of precision and recall. The options are those of `precision()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     * @return ($average is null ? array<array-key, float> : float)
     */
    public static function f1(
        array $actual,
        array $predicted,
        ?string $average = 'binary',
        bool|int|float|string|null $posLabel = null,
    ): float|array {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->score(
            Confusion::F1,
            $average,
            $posLabel,
        );
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     * @return array<array-key, array<array-key, int>> counts, by the actual class and then by the predicted one
     */
    public static function confusionMatrix(array $actual, array $predicted): array
    {
        return (new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)))->matrix();
    }

    /**
     * A table of each class's precision, recall, F1 and rows, and of their averages.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function classificationReport(array $actual, array $predicted, int $digits = 2): string
    {
        return Report::of(new Confusion(new Arguments(__FUNCTION__, $actual, $predicted)), $digits);
    }

    /**
     * The area under the ROC curve. Each of more than two classes is ranked against the rest.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted what `predictProba()` returns, or each row's score for `$posLabel`
     * @param string $average 'macro' or 'weighted'
     * @param bool|int|float|string|null $posLabel the greater of two numbers, or true, by default; text has none
     */
    public static function rocAuc(
        array $actual,
        array $predicted,
        string $average = 'macro',
        bool|int|float|string|null $posLabel = null,
    ): float {
        return (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->rocAuc($average, $posLabel);
    }

    /**
     * The mean of the precision at each positive row's score. The arguments are those of `rocAuc()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     * @param bool|int|float|string|null $posLabel 1 or true by default
     */
    public static function averagePrecision(
        array $actual,
        array $predicted,
        string $average = 'macro',
        bool|int|float|string|null $posLabel = null,
    ): float {
        return (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->averagePrecision(
            $average,
            $posLabel,
        );
    }

    /**
     * The mean of minus the logarithm of the actual class's probability.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted what `predictProba()` returns, or each row's probability of `$posLabel`
     * @param bool|int|float|string|null $posLabel the greater of two numbers, or true, by default; text has none
     */
    public static function logLoss(array $actual, array $predicted, bool|int|float|string|null $posLabel = null): float
    {
        return (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->logLoss($posLabel);
    }

    /**
     * The mean squared error of the probabilities, summed over the classes if there are more than two. The arguments
     * are those of `logLoss()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function brierScoreLoss(
        array $actual,
        array $predicted,
        bool|int|float|string|null $posLabel = null,
    ): float {
        return (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->brier($posLabel);
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted what `predictProba()` returns, or each row's score for `$posLabel`
     * @param bool|int|float|string|null $posLabel the greater of two numbers, or true, by default; text has none
     * @param bool $dropIntermediate whether to leave out points that lie on the line between their neighbours
     */
    public static function rocCurve(
        array $actual,
        array $predicted,
        bool|int|float|string|null $posLabel = null,
        bool $dropIntermediate = true,
    ): RocCurve {
        [$positives, $scores] = (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->curve($posLabel);
        return new RocCurve(...Scores::rocCurve($positives, $scores, $dropIntermediate));
    }

    /**
     * The arguments are those of `rocCurve()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function precisionRecallCurve(
        array $actual,
        array $predicted,
        bool|int|float|string|null $posLabel = null,
        bool $dropIntermediate = false,
    ): PrecisionRecallCurve {
        [$positives, $scores] = (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->curve($posLabel);
        return new PrecisionRecallCurve(...Scores::precisionRecallCurve($positives, $scores, $dropIntermediate));
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted what `predictProba()` returns, or each row's probability of `$posLabel`
     * @param string $strategy 'uniform' for bins of one width, or 'quantile' for bins of as many rows
     */
    public static function calibrationCurve(
        array $actual,
        array $predicted,
        bool|int|float|string|null $posLabel = null,
        int $nBins = 5,
        string $strategy = 'uniform',
    ): CalibrationCurve {
        Check::between(__FUNCTION__, 1, 1_000_000, ['nBins' => $nBins]);
        Check::oneOf(__FUNCTION__, 'strategy', $strategy, ['uniform', 'quantile']);
        [$positives, $chances] = (new ClassScores(new Arguments(__FUNCTION__, $actual, $predicted)))->probabilities(
            $posLabel,
        );
        return new CalibrationCurve(...Scores::calibrationCurve(
            $positives,
            $chances,
            $nBins,
            $strategy === 'quantile',
        ));
    }

    /**
     * The normalised discounted cumulative gain of the first `$k` documents, averaged over the queries.
     *
     * @param array<array-key, mixed> $actual each document's relevance, from 0 up; or such an array for each query
     * @param array<array-key, mixed> $predicted the documents' scores, in the same form
     */
    public static function ndcg(array $actual, array $predicted, ?int $k = null): float
    {
        return Queries::mean(new Arguments(__FUNCTION__, $actual, $predicted), $k, Scores::ndcg(...));
    }

    /**
     * The share of the documents with any relevance that are among the first `$k`. The arguments are those of `ndcg()`.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function recallAtK(array $actual, array $predicted, int $k): float
    {
        return Queries::mean(new Arguments(__FUNCTION__, $actual, $predicted), $k, Scores::recallAtK(...));
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function meanSquaredError(array $actual, array $predicted): float
    {
        return RegressionMetrics::meanSquare(...(new Arguments(__FUNCTION__, $actual, $predicted))->numberPairs());
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function rootMeanSquaredError(array $actual, array $predicted): float
    {
        return RegressionMetrics::rootMeanSquare(...(new Arguments(__FUNCTION__, $actual, $predicted))->numberPairs());
    }

    /**
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function meanAbsoluteError(array $actual, array $predicted): float
    {
        return RegressionMetrics::meanAbsolute(...(new Arguments(__FUNCTION__, $actual, $predicted))->numberPairs());
    }

    /**
     * As a fraction: 0.05 is 5%. An actual value of 0 makes it huge.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function meanAbsolutePercentageError(array $actual, array $predicted): float
    {
        return RegressionMetrics::meanRelative(...(new Arguments(__FUNCTION__, $actual, $predicted))->numberPairs());
    }

    /**
     * The share of the variance that is explained. If there is none, it is 1 for exact predictions and otherwise 0.
     *
     * @param array<array-key, mixed> $actual
     * @param array<array-key, mixed> $predicted
     */
    public static function r2(array $actual, array $predicted): float
    {
        $arguments = new Arguments(__FUNCTION__, $actual, $predicted);
        return count($actual) > 1
            ? RegressionMetrics::r2(...$arguments->numberPairs())
            : throw $arguments->error('it takes two values or more, not one');
    }
}
