<?php

/** Compares three ways to predict a penguin's weight, and finds the columns that the best one relies on. */

declare(strict_types=1);

use Talario\Dataset;
use Talario\Estimators\KNeighborsRegressor;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\ModelSelection;
use Talario\Pipeline;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

$penguins = Dataset::load(__DIR__ . '/data/penguins.csv', label: 'body_mass_g')->dropMissing('body_mass_g');
[$train, $test] = $penguins->split(0.8, seed: 1);

[$best, $bestScore] = [null, -INF];
foreach ([
    'ridge' => new Ridge(),
    'neighbors' => new KNeighborsRegressor(),
    'mlp' => new MLPRegressor(randomState: 1),
] as $name => $estimator) {
    $pipeline = new Pipeline([new SimpleImputer(), new StandardScaler(), new OneHotEncoder()], $estimator);
    $scores = ModelSelection::crossValScore($pipeline, $train, randomState: 1);
    $score = array_sum($scores) / count($scores);
    printf("%-10s R² %.3f over %d folds\n", $name, $score, count($scores));
    if ($best === null || $score > $bestScore) {
        [$best, $bestScore] = [$pipeline, $score];
    }
}

printf("\nThe best has R² %.3f on the test rows. Shuffling a column costs:\n", $best->fit($train)->score($test));
foreach (ModelSelection::permutationImportance($best, $test, randomState: 1) as $column => $importance) {
    printf("%-18s %6.3f\n", $column, $importance['mean']);
}
