<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\Classifier;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimator;
use Talario\Estimators\LogisticRegression;
use Talario\Internal\Encodings;
use Talario\Internal\Estimators\Decision\BaseThresholdClassifier;
use Talario\NN\BatchNorm1d;
use Talario\NN\Linear;
use Talario\NN\Sequential;

/** The small table that scikit-learn's results were recorded on, and a quick estimator of each class for it. */
final class Houses
{
    public const FEATURES = ['area', 'rooms', 'year', 'rate'];

    public static function recorded(): array
    {
        return json_decode(file_get_contents(__DIR__ . '/../fixtures/estimators.json'), true);
    }

    /** All rows, the queries among them. */
    public static function rows(): array
    {
        $columns = self::recorded()['columns'];
        $name = static fn(array $cells): array => array_combine(array_keys($columns), $cells);
        return array_map($name, array_map(null, ...array_values($columns)));
    }

    public static function queries(): array
    {
        return array_slice(self::rows(), self::recorded()['rows'] - 1);
    }

    public static function labelled(string $label): Dataset
    {
        return Dataset::fromRows(self::rows(), $label)
            ->select([...self::FEATURES, $label])
            ->head(self::recorded()['rows']);
    }

    public static function for(Estimator $estimator): Dataset
    {
        return self::labelled(match (true) {
            $estimator instanceof BaseThresholdClassifier => 'sold',
            $estimator instanceof Classifier => 'kind',
            default => 'price',
        });
    }

    /** With the rooms as a sparse column of some width, or as that many dense ones. */
    public static function oneHot(Dataset $data, int $width, bool $sparse): Dataset
    {
        $names = $sparse ? null : array_map(static fn(int $slot): string => "rooms{$slot}", range(1, $width));
        $rooms = ['categories' => range(1, 6), 'slots' => $width, 'names' => $names];
        return $data->withFrame(Encodings::oneHot($data->source()->frame(), ['rooms' => $rooms], false));
    }

    /** @return list<string> the names of all estimators that can be fitted, so that a new one cannot be left out of the tests */
    public static function names(): array
    {
        $paths = glob(__DIR__ . '/../../src/Estimators/*.php');
        $names = array_map(static fn(string $path): string => basename($path, '.php'), $paths);
        return array_values(array_diff($names, ['TreeEnsemble']));
    }

    /** @param int $width of the rows that it will be given */
    public static function estimator(string $name, int $width = 4): Estimator
    {
        Engine::manualSeed(1);
        $descent = ['maxIter' => 4, 'learningRateInit' => 0.03, 'randomState' => 1];
        $module = static fn(int $outputs) => new Sequential(
            new BatchNorm1d($width, momentum: 0.5),
            new Linear($width, $outputs),
        );
        return new ("Talario\\Estimators\\{$name}")(...match ($name) {
            'MLPClassifier', 'MLPRegressor' => ['hiddenLayerSizes' => [6, 5], 'activation' => 'tanh'] + $descent,
            'ModuleClassifier' => ['module' => $module(3)] + $descent,
            'ModuleRegressor' => ['module' => $module(1)] + $descent,
            'CalibratedClassifier' => ['estimator' => new LogisticRegression(), 'cv' => 2],
            'FixedThresholdClassifier' => ['estimator' => new LogisticRegression(), 'threshold' => 0.3],
            'TunedThresholdClassifier' => ['estimator' => new LogisticRegression(), 'cv' => 2],
            'HistGradientBoostingClassifier', 'HistGradientBoostingRegressor' => [
                'maxIter' => 3,
                'minSamplesLeaf' => 5,
                'randomState' => 1,
            ],
            'IsolationForest', 'RandomForestClassifier', 'RandomForestRegressor' => [
                'nEstimators' => 3,
                'randomState' => 1,
            ],
            'KMeans' => ['nClusters' => 3, 'randomState' => 1],
            'KNeighborsClassifier', 'KNeighborsRegressor' => ['nNeighbors' => 3, 'weights' => 'distance'],
            default => [],
        });
    }

    public static function outputs(Estimator $estimator, mixed $samples): array
    {
        return [
            $estimator->predict($samples),
            $estimator instanceof Classifier ? $estimator->predictProba($samples) : [],
        ];
    }
}
