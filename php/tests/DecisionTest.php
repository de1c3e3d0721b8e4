<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimators\CalibratedClassifier;
use Talario\Estimators\FixedThresholdClassifier;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\Ridge;
use Talario\Estimators\TunedThresholdClassifier;
use Talario\Exception\ArgumentException;
use Talario\Metrics;
use Talario\ModelStore;
use Talario\Pipeline;
use Talario\Tests\Saved\Decisions;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

/**
 * Calibration and thresholds.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class DecisionTest extends TestCase
{
    public function testCalibratedProbabilitiesAreScikitLearns(): void
    {
        foreach (Decisions::recorded('calibrated') as ['case' => $case, 'chances' => $expected]) {
            [$name, $label, $method, $ensemble, $folds] = $case;
            $data = Decisions::labelled($label, $folds === 'groups' ? 'group' : null, $folds === 'time' ? 'day' : null);
            $estimator = $name === 'logistic' ? self::logistic() : new KNeighborsClassifier(8);
            $model = $folds === 'prefit'
                ? (new CalibratedClassifier($estimator->fit($data->head(120)), $method, 'prefit'))->fit($data->slice(
                    120,
                ))
                : (new CalibratedClassifier($estimator, $method, ensemble: $ensemble))->fit($data);
            $chances = $model->predictProba($data->head(count($expected))->samples()->add(0.25));
            self::assertEqualsWithDelta($expected, $chances, 1e-4, json_encode($case));
        }
    }

    public function testTunedThresholdsAreScikitLearns(): void
    {
        $data = Decisions::labelled('two');
        foreach (Decisions::recorded('tuned') as [$options, $threshold, $score, $positives]) {
            $model = (new TunedThresholdClassifier(self::logistic(), ...$options))->fit($data);
            self::assertEqualsWithDelta([$threshold, $score], [$model->bestThreshold(), $model->bestScore()], 1e-4);
            self::assertSame($positives, array_sum($model->predict($data)));
        }
    }

    public function testATunedThresholdAmongTiedProbabilitiesScoresWhatItPromises(): void
    {
        $data = Decisions::labelled('two');
        [$neighbors, $rest] = [(new KNeighborsClassifier(3))->fit($data->head(100)), $data->slice(100)];
        $f1 = static fn(Classifier $model): float => Metrics::f1(
            $rest->column('two'),
            $model->fit($rest)->predict($rest),
        );
        $fixed = static fn(float $at): float => $f1(new FixedThresholdClassifier($neighbors, $at, prefit: true));
        foreach ([20, 50, 100] as $thresholds) {
            $tuned = new TunedThresholdClassifier($neighbors, 'f1', $thresholds, 'prefit');
            self::assertEqualsWithDelta(max(array_map($fixed, [0.0, 0.3, 0.6, 0.9])), $f1($tuned), 1e-12);
            self::assertEqualsWithDelta($f1($tuned), $tuned->bestScore(), 1e-12);
        }
    }

    public function testAFixedThresholdIsMetByAnEqualProbabilityAndNoLess(): void
    {
        $data = Decisions::labelled('two');
        $chances = self::logistic()->fit($data)->predictProba($data);
        foreach ([0, 1] as $positive) {
            $own = $chances[0][$positive];
            foreach ([0.0, 0.2, $own, $own * (1 + 1e-12), $own * (1 - 1e-12), 1.0] as $threshold) {
                $model = (new FixedThresholdClassifier(self::logistic(), $threshold, $positive))->fit($data);
                $expected = array_map(static fn(array $row): int => $row[$positive] >= $threshold
                    ? $positive
                    : 1 - $positive, $chances);
                self::assertSame([$expected, $chances], [$model->predict($data), $model->predictProba($data)]);
                self::assertSame(Metrics::accuracy($data->column('two'), $expected), $model->score($data));
            }
        }
    }

    public function testTheyNestAroundAPipelineAndAreSavedWithIt(): void
    {
        $data = Dataset::load(self::ROOT . '/examples/data/penguins.csv', label: 'sex')->dropMissing('sex');
        $pipeline = new Pipeline([new SimpleImputer(), new StandardScaler(), new OneHotEncoder()], self::logistic());
        $model = new Pipeline([], new TunedThresholdClassifier(
            new CalibratedClassifier($pipeline, 'isotonic', cv: 2, randomState: 1),
            cv: 2,
            randomState: 1,
            posLabel: 'female',
            costs: ['falsePositive' => 1, 'falseNegative' => 20],
        ));
        $rows = ['first' => ['body_mass_g' => ''] + $data->rows()->current(), ...$data->rows()];
        $loaded = ModelStore::fromString(ModelStore::toString($model->fit($data)));
        self::assertSame([$model->predict($rows), $model->predictProba($rows)], [
            $loaded->predict($rows),
            $loaded->predictProba($rows),
        ]);
        self::assertLessThan(0.3, $loaded->estimator()->bestThreshold());
        self::assertGreaterThan(0.97, Metrics::recall(
            $data->column('sex'),
            $loaded->predict($data),
            posLabel: 'female',
        ));
        self::assertThrows(ArgumentException::class, 'not fitted', $pipeline->classes(...));
    }

    public function testTheyExplainByTheClassifierInside(): void
    {
        $data = Decisions::labelled('two');
        $model = new FixedThresholdClassifier(new CalibratedClassifier(self::logistic(), ensemble: false));
        self::assertSame(
            self::logistic()->fit($data)->explain($data->head(2)),
            $model->fit($data)->explain($data->head(2)),
        );
        self::assertThrows(
            ArgumentException::class,
            'ensemble: false',
            static fn() => (new CalibratedClassifier(self::logistic()))->fit($data)->explain($data),
        );
    }

    public function testScoresThatSeparateOrNeverVaryAreCalibratedToo(): void
    {
        $labels = array_map(static fn(int $row): bool => ($row % 4) === 0, range(0, 99));
        foreach ([[array_map(intval(...), $labels), 6 / 7], [array_fill(0, 100, 1), 0.26]] as [$x, $expected]) {
            $model = (new CalibratedClassifier(self::logistic()))->fit(Decisions::table([
                'x' => $x,
                'y' => $labels,
            ], 'y'));
            self::assertEqualsWithDelta($expected, $model->predictProba([['x' => 1]])[0]['true'], 0.01);
        }
    }

    public function testMistakesAreNamed(): void
    {
        [$logistic, $two] = [self::logistic(), Decisions::labelled('two')];
        $late = Decisions::table(['t' => range(0, 11), 'y' => [...array_fill(0, 11, 0), 1]], 'y')->splitBy(time: 't');
        $cases = [
            "method must be one of ['sigmoid', 'isotonic']" => static fn() => new CalibratedClassifier(
                $logistic,
                'platt',
            ),
            'cv must be 2 or more' => static fn() => new CalibratedClassifier($logistic, cv: 1),
            "cv must be one of ['prefit']" => static fn() => new TunedThresholdClassifier($logistic, cv: '5'),
            'Ridge is not a classifier' => static fn() => new CalibratedClassifier(new Pipeline([], new Ridge())),
            'not fitted' => static fn() => (new CalibratedClassifier($logistic, cv: 'prefit'))->fit($two),
            'no fold has all of the classes' => static fn() => (new CalibratedClassifier($logistic))->fit($late),
            'threshold must be from 0 to 1' => static fn() => new FixedThresholdClassifier($logistic, NAN),
            'a threshold is for two classes' => static fn() => (new FixedThresholdClassifier(
                $logistic,
            ))->fit(Decisions::labelled('three')),
            'is positive, with posLabel' => static fn() => (new TunedThresholdClassifier($logistic))->fit($two->cast([
                'two' => 'string',
            ])),
            'posLabel is 7' => static fn() => (new FixedThresholdClassifier($logistic, posLabel: 7))->fit($two),
            'not both' => static fn() => new TunedThresholdClassifier($logistic, 'f1', costs: []),
            "not 'fp'" => static fn() => new TunedThresholdClassifier($logistic, costs: ['fp' => 1]),
            'must each cost more' => static fn() => new TunedThresholdClassifier($logistic, costs: [
                'falsePositive' => 1,
            ]),
        ];
        foreach ($cases as $message => $action) {
            self::assertThrows(ArgumentException::class, $message, $action);
        }
    }

    private static function logistic(): LogisticRegression
    {
        return new LogisticRegression(classWeight: 'balanced');
    }
}
