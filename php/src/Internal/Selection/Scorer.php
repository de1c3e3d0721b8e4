<?php

declare(strict_types=1);

namespace Talario\Internal\Selection;

use Closure;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Metrics;

/**
 * The `scoring` setting: one of scikit-learn's names, a function, or null for the estimator's own score.
 *
 * @internal
 */
final class Scorer
{
    /** @return Closure(Estimator, Dataset): float for which higher is better */
    public static function of(string $method, callable|string|null $scoring): Closure
    {
        $named = self::named();
        if (is_string($scoring) && (array_key_exists($scoring, $named) || !is_callable($scoring))) {
            Check::oneOf($method, 'scoring', $scoring, array_keys($named));
            return static function (Estimator $estimator, Dataset $data) use ($named, $scoring): float {
                try {
                    return $named[$scoring]($estimator, $data);
                } catch (ArgumentException $error) {
                    throw str_ends_with($error->getMessage(), 'with posLabel')
                        ? new ArgumentException(
                            "{$error->getMessage()} in a scoring function of your own",
                            previous: $error,
                        )
                        : $error;
                }
            };
        }

        $function = $scoring ?? static fn(Estimator $estimator, Dataset $data): float => $estimator->score($data);
        return static fn(Estimator $estimator, Dataset $data): float => TypeCheck::like(
            $function($estimator, $data),
            0.0,
            "{$method}: a score",
        );
    }

    /** @return array<string, Closure(Estimator, Dataset): float> */
    private static function named(): array
    {
        $scorers = [
            'accuracy' => self::ofPredictions(Metrics::accuracy(...)),
            'balanced_accuracy' => self::ofPredictions(Metrics::balancedAccuracy(...)),
            'roc_auc' => self::ofProbabilities(Metrics::rocAuc(...)),
            'average_precision' => self::ofProbabilities(Metrics::averagePrecision(...)),
            'neg_log_loss' => self::ofProbabilities(Metrics::logLoss(...), -1),
            'neg_brier_score' => self::ofProbabilities(Metrics::brierScoreLoss(...), -1),
            'r2' => self::ofPredictions(Metrics::r2(...)),
            'neg_mean_squared_error' => self::ofPredictions(Metrics::meanSquaredError(...), -1),
            'neg_root_mean_squared_error' => self::ofPredictions(Metrics::rootMeanSquaredError(...), -1),
            'neg_mean_absolute_error' => self::ofPredictions(Metrics::meanAbsoluteError(...), -1),
            'neg_mean_absolute_percentage_error' => self::ofPredictions(Metrics::meanAbsolutePercentageError(...), -1),
        ];
        foreach ([
            'precision' => Metrics::precision(...),
            'recall' => Metrics::recall(...),
            'f1' => Metrics::f1(...),
        ] as $name => $metric) {
            foreach (['' => 'binary', '_macro' => 'macro', '_weighted' => 'weighted'] as $suffix => $average) {
                $scorers[$name . $suffix] = self::ofPredictions(static fn(
                    array $actual,
                    array $predicted,
                ): float => (float) $metric($actual, $predicted, $average));
            }
        }
        return $scorers;
    }

    /**
     * @param Closure(array<array-key, mixed>, array<array-key, mixed>): float $metric
     * @return Closure(Estimator, Dataset): float
     */
    private static function ofPredictions(Closure $metric, int $sign = 1): Closure
    {
        return static fn(Estimator $estimator, Dataset $data): float => $sign
        * $metric(self::labels($estimator, $data), $estimator->predict($data));
    }

    /**
     * @param Closure(array<array-key, mixed>, array<array-key, mixed>): float $metric
     * @return Closure(Estimator, Dataset): float
     */
    private static function ofProbabilities(Closure $metric, int $sign = 1): Closure
    {
        return static fn(Estimator $estimator, Dataset $data): float => $estimator instanceof Classifier
            ? $sign * $metric(self::labels($estimator, $data), $estimator->predictProba($data))
            : throw new ArgumentException('scoring: ' . Show::className($estimator) . ' has no probabilities');
    }

    /** @return list<null|bool|int|float|string> of the type that the estimator predicts */
    private static function labels(Estimator $estimator, Dataset $data): array
    {
        $labels = $estimator instanceof Classifier && CrossValidation::classifies($estimator)
            ? LabelEncoder::column($data, LabelEncoder::sorted($estimator->classes()))
            : RegressionTarget::column($data);
        return $labels->column((string) $data->label());
    }
}
