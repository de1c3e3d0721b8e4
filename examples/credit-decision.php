<?php

/**
 * Decides on loans: it learns who defaults, makes the probabilities true, and refuses where that costs least.
 *
 *     credit-decision.php credit_data.csv [FOLDER]
 *
 * The file is the table `credit_data` of the R package modeldata, which is under the MIT licence. R writes it with
 * `write.csv(modeldata::credit_data, "credit_data.csv")`.
 */

declare(strict_types=1);

use Talario\Dataset;
use Talario\Estimators\CalibratedClassifier;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\TunedThresholdClassifier;
use Talario\Metrics;
use Talario\Pipeline;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

// A loan that is not repaid loses five times what a good customer who is turned away would have brought.
const COSTS = ['falsePositive' => 1, 'falseNegative' => 5];

// As a web form would send it. Age and marital status are in the file too, and many laws forbid deciding by them.
const APPLICANT = [
    'Seniority' => '1',
    'Home' => 'rent',
    'Time' => '48',
    'Records' => 'yes',
    'Job' => 'partime',
    'Expenses' => '60',
    'Income' => '',
    'Assets' => '0',
    'Debt' => '0',
    'Amount' => '1200',
    'Price' => '1300',
];

$file = $argv[1] ?? throw new InvalidArgumentException('usage: credit-decision.php credit_data.csv [FOLDER]');
$folder = $argv[2] ?? 'models/credit';
$loans = Dataset::load($file, label: 'Status')->select(['Status', ...array_keys(APPLICANT)]);
[$train, $test] = $loans->split(0.75, seed: 1, stratify: true);
$actual = $test->column('Status');

$steps = static fn(): array => [new SimpleImputer(), new StandardScaler(), new OneHotEncoder()];
$balanced = new LogisticRegression(classWeight: 'balanced');
$calibrated = new CalibratedClassifier($balanced, ensemble: false);
$decider = new TunedThresholdClassifier($calibrated, posLabel: 'bad', costs: COSTS);

printf("%.3f of the test loans were not repaid.\n\n", count(array_keys($actual, 'bad', true)) / count($actual));
echo "              mean p    AUC  Brier  caught  cost a loan\n";
foreach (['balanced' => $balanced, 'calibrated' => $calibrated, 'with costs' => $decider] as $name => $estimator) {
    $model = (new Pipeline($steps(), $estimator))->fit($train);
    [$chances, $answers] = [$model->predictProba($test), $model->predict($test)];
    $counts = Metrics::confusionMatrix($actual, $answers);
    printf(
        "%-12s %7.3f %6.3f %6.3f %7.3f %12.3f\n",
        $name,
        array_sum(array_column($chances, 'bad')) / count($chances),
        Metrics::rocAuc($actual, $chances),
        Metrics::brierScoreLoss($actual, $chances),
        (float) Metrics::recall($actual, $answers, posLabel: 'bad'),
        (($counts['good']['bad'] * COSTS['falsePositive']) + ($counts['bad']['good'] * COSTS['falseNegative']))
        / count($actual),
    );
}

$model = (new Pipeline($steps(), $decider))->fit($train);
$model->save($folder);
$chances = $model->predictProba($test);
file_put_contents("{$folder}/roc.svg", Metrics::rocCurve($actual, $chances, 'bad')->toSvg());
file_put_contents("{$folder}/calibration.svg", Metrics::calibrationCurve($actual, $chances, 'bad', nBins: 10)->toSvg());
printf(
    "\nIt refuses from a probability of %.3f. The model and its curves are in %s.\n",
    $decider->bestThreshold(),
    $folder,
);

// What a request does.
$served = Pipeline::load($folder);
$reasons = $served->explain([APPLICANT], class: 'bad')[0]['contributions'];
arsort($reasons);
echo
    json_encode([
        'decision' => $served->predict([APPLICANT])[0] === 'bad' ? 'refuse' : 'accept',
        'risk' => round($served->predictProba([APPLICANT])[0]['bad'], 2),
        'reasons' => array_slice(array_keys($reasons), 0, 3),
    ]),
    "\n"
;
