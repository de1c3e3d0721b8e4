<?php

/**
 * Forecasts next month's home sales in six cities from their past, and scores that only on later months than it learnt from.
 *
 *     sales-forecast.php [FOLDER]
 */

declare(strict_types=1);

use Talario\Dataset;
use Talario\Estimators\Ridge;
use Talario\Metrics;
use Talario\ModelSelection;
use Talario\Pipeline;
use Talario\Transformers\DateFeatures;

/** Each row's features come from earlier rows of its city. Logarithms let large and small cities share one model. */
function features(Dataset $sales): Dataset
{
    return $sales->withColumn('log', static fn(array $row): ?float => $row['sales'] === null
        ? null
        : log((float) $row['sales']))->lag('log', [1, 2, 12, 13], orderBy: 'month', by: 'city')->rolling(
        'log',
        12,
        'mean',
        orderBy: 'month',
        by: 'city',
    );
}

/**
 * @param array<array-key, mixed> $logarithms
 * @return array<array-key, float>
 */
function homes(array $logarithms): array
{
    return array_map(static fn(mixed $log): float => exp(floatval($log)), $logarithms);
}

$folder = $argv[1] ?? 'models/sales';
$sales = Dataset::load(__DIR__ . '/data/texas-home-sales.csv');
$data = features($sales)->dropMissing()->drop(['city', 'sales'])->withLabel('log');
[$past, $latest] = $data->split(0.8, time: 'month');

// The parts remember their time, so the search's folds also test on later months.
$make = static fn(array $settings): Pipeline => new Pipeline([new DateFeatures(parts: [], oneHot: [
    'month',
])], new Ridge(floatval($settings['alpha'])));
$search = ModelSelection::gridSearch($make, ['alpha' => [0.01, 0.1, 1, 10]], $past, scoring: 'neg_mean_absolute_error');
echo "{$search}\n\nThe mean error from {$latest->column('month')[0]} on:\n";
$forecasts = [
    'repeating last year' => $latest->column('log_lag12'),
    'repeating last month' => $latest->column('log_lag1'),
    'the model' => $search->bestEstimator->predict($latest),
];
foreach ($forecasts as $name => $forecast) {
    printf(
        "%-21s %4.1f%%\n",
        $name,
        100 * Metrics::meanAbsolutePercentageError(homes($latest->column('log')), homes($forecast)),
    );
}
$make($search->bestParams)->fit($data)->save($folder);

// What a request does: it adds the month to forecast, whose features then come from the months before.
$next = (new DateTimeImmutable((string) $sales->sort('month')->slice(-1)->column('month')[0]))
    ->modify('+1 month')
    ->format('Y-m-d');
$cities = array_map(strval(...), $sales->distinct('city'));
$unknown = array_map(static fn(string $city): array => ['city' => $city, 'month' => $next, 'sales' => null], $cities);
$rows = features($sales->concat(Dataset::fromRows($unknown, types: $sales->schema())))->filter('month', '==', $next);
$forecast = array_map(round(...), homes(Pipeline::load($folder)->predict($rows)));
echo "\n", json_encode([$next => array_combine($cities, $forecast)]), "\n";
