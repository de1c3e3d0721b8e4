<?php

/**
 * Learns a penguin's species from a CSV file that has text and gaps, saves the model, and asks it about a new bird.
 *
 *     table-classification.php [FOLDER]
 */

declare(strict_types=1);

use Talario\Dataset;
use Talario\Estimators\MLPClassifier;
use Talario\Metrics;
use Talario\Pipeline;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

$folder = $argv[1] ?? 'models/penguins';
$penguins = Dataset::load(__DIR__ . '/data/penguins.csv', label: 'species');
echo "{$penguins->head()}\n";
[$train, $test] = $penguins->split(0.8, seed: 1, stratify: true);

$pipeline = new Pipeline([
    new SimpleImputer(),
    new StandardScaler(),
    new OneHotEncoder(),
], new MLPClassifier(randomState: 1));
$pipeline->fit($train);
/** @var list<string> $species */
$species = $test->column('species');
echo Metrics::classificationReport($species, $pipeline->predict($test)), "\n";
$pipeline->save($folder);

// As a web form would send it.
$bird = [
    'island' => 'Biscoe',
    'bill_length_mm' => '47.5',
    'bill_depth_mm' => '15',
    'flipper_length_mm' => '218',
    'body_mass_g' => '',
    'sex' => 'female',
    'year' => '2009',
];
printf("The model in %s says: %s\n", $folder, (string) Pipeline::load($folder)->predict([$bird])[0]);
