<?php

declare(strict_types=1);

namespace Talario\Tests\Trees;

use ArrayObject;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimators\HistGradientBoostingClassifier;
use Talario\Estimators\HistGradientBoostingRegressor;
use Talario\Estimators\IsolationForest;
use Talario\Estimators\RandomForestClassifier;
use Talario\Estimators\RandomForestRegressor;
use Talario\Exception\ArgumentException;
use Talario\Pipeline;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Transformers\TfidfVectorizer;

/** @mago-expect lint:cyclomatic-complexity,kan-defect Each test loops over its cases. */
final class FittingTest extends TreeCase
{
    private const FLAT = ['id' => 'new', 'area' => 70, 'city' => 'Rome', 'day' => '2024-06-12', 'floor' => 2];

    public function testFitsAreScikitLearns(): void
    {
        [
            'samples' => $samples,
            'labels' => $labels,
            'weights' => $weights,
            'cases' => $cases,
        ] = self::recorded()['fits'];
        foreach ($cases as $case) {
            $camel = static fn(string $name): string => lcfirst(str_replace('_', '', ucwords($name, '_')));
            $settings = array_combine(array_map($camel, array_keys($case['settings'])), $case['settings']);
            $model = new ("Talario\\Estimators\\{$case['class']}")(...$settings);
            $rows = array_map(
                static fn(array $row, $y): array => $row + ['y' => $y],
                $samples,
                $labels[$case['label']],
            );
            $model->fit(Dataset::fromRows($rows, 'y'), $case['weighted'] ? $weights : null);
            $first = array_slice($samples, 0, 40);
            $found = $model instanceof Classifier ? $model->predictProba($first) : $model->predict($first);
            self::assertEqualsWithDelta($case['expected'], $found, 1e-5, $case['class'] . json_encode($settings));
        }
    }

    public function testIsolationScoresAreScikitLearnsButForChance(): void
    {
        $rows = array_map(static fn(array $row): array => array_slice($row, 1), self::recorded()['fits']['samples']);
        $forest = (new IsolationForest(2000, contamination: 0.1, randomState: 1))->fit(Dataset::fromRows($rows));
        self::assertEqualsWithDelta(
            self::recorded()['fits']['isolation'],
            $forest->scoreSamples(array_slice($rows, 0, 40)),
            0.012,
        );
        self::assertEqualsWithDelta(30, array_count_values($forest->predict($rows))[-1], 2);
    }

    public function testAnOutlierIsFoundByAnyKindOfColumnAndExplained(): void
    {
        $row = static fn(int $at): array => [
            'amount' => 50 + (sin($at) * cos(3 * $at)),
            'country' => $at % 50 ? 'NO' : 'SE',
        ];
        $forest = (new IsolationForest(randomState: 1))->fit(Dataset::fromRows(array_map($row, range(1, 600))));
        $rows = [
            ['amount' => 50, 'country' => 'NO'],
            ['amount' => 900, 'country' => 'NO'],
            ['amount' => 50, 'country' => 'KP'],
        ];
        self::assertSame([1, -1, -1], $forest->predict($rows));
        [, $large, $foreign] = $forest->explain($rows);
        self::assertGreaterThan($large['contributions']['country'], $large['contributions']['amount']);
        self::assertGreaterThan($foreign['contributions']['amount'], $foreign['contributions']['country']);
        self::assertEqualsWithDelta($forest->scoreSamples($rows)[1], -exp(self::total($large)), 1e-12);
    }

    public function testTextDatesAndMissingCellsAreLearntAsTheyAre(): void
    {
        foreach ([new HistGradientBoostingRegressor(), new RandomForestRegressor(30, randomState: 1)] as $model) {
            $model->fit(self::rents(2000));
            $changes = [
                [],
                ['city' => 'Zürich'],
                ['city' => "ZU\u{308}RICH"],
                ['day' => '2024-06-15'],
                ['floor' => null],
            ];
            $rows = array_map(static fn(array $change): array => $change + self::FLAT, $changes);
            self::assertEqualsWithDelta([2000, 3200, 3200, 2400, 2500], $model->predict($rows), 90);
            self::assertSame(
                $model->predict([['city' => null] + self::FLAT]),
                $model->predict([['city' => 'Lima'] + self::FLAT]),
            );
            self::assertSame(['city', 'area', 'floor', 'day', 'id'], array_keys($model->featureImportances()));
            self::assertEqualsWithDelta(1, array_sum($model->featureImportances()), 1e-12);
            self::assertSame(['city' => ['Bern', 'Oslo', 'Riga', 'Rome', 'Zürich']], $model->categories());
        }
    }

    public function testHundredsOfCategoriesAreToldApartAsTextOrAsListedNumbers(): void
    {
        $rows = array_map(
            static fn(int $at): array => ['shop' => $at % 600, 'y' => crc32('x' . ($at % 600)) % 2],
            range(1, 9000),
        );
        $data = Dataset::fromRows($rows, 'y');
        $settings = ['maxIter' => 12, 'learningRate' => 0.5];
        self::assertLessThan(1.0, (new HistGradientBoostingClassifier(...$settings))->fit($data)->score($data));
        $listed = new HistGradientBoostingClassifier(...$settings, categoricalFeatures: ['shop']);
        foreach ([$data, $data->materialize()] as $own) {
            self::assertSame([1.0, ['shop' => range(0, 599)]], [
                $listed->fit($own)->score($own),
                $listed->categories(),
            ]);
        }
        $text = $data->cast(['shop' => 'string']);
        self::assertSame(1.0, (new HistGradientBoostingClassifier(...$settings))->fit($text)->score($text));
    }

    public function testWordsAreLearntFromASparseColumn(): void
    {
        $row = static fn(int $at): array => [
            'text' => "ticket t{$at} " . ['refund', 'parcel', 'login'][$at % 3] . ' w' . ($at % 7),
            'team' => $at % 3,
        ];
        foreach ([
            new HistGradientBoostingClassifier(maxIter: 5),
            new RandomForestClassifier(20, randomState: 1),
        ] as $trees) {
            $model = (new Pipeline([new TfidfVectorizer()], $trees))->fit(Dataset::fromRows(
                array_map($row, range(1, 150)),
                'team',
            ));
            self::assertSame(
                [1, 2, 0],
                $model->predict([['text' => 'my parcel'], ['text' => 'login w3'], ['text' => 'refund it']]),
            );
            self::assertSame(['text'], array_keys($model->explain([['text' => 'my parcel']])[0]['contributions']));
        }
    }

    public function testATensorGivesWhatItsTableDoesAndNanIsMissing(): void
    {
        $table = self::rents(300)->select(['area', 'floor', 'rent']);
        $cells = array_map(static fn(array $row): array => [$row['area'], $row['floor'] ?? NAN], self::flats(300));
        $tensors = Dataset::fromTensors(
            Tensor::from($cells)->t()->contiguous()->t(),
            Tensor::from($table->column('rent')),
        );
        $expected = (new HistGradientBoostingRegressor(maxIter: 9))->fit($table)->predict($table);
        self::assertEqualsWithDelta(
            $expected,
            (new HistGradientBoostingRegressor(maxIter: 9))->fit($tensors)->predict($tensors),
            1e-3,
        );
    }

    public function testQuantilesCoverTheirShareAndTheMedianIgnoresWildLabels(): void
    {
        $data = self::rents(1500)->select(['area', 'rent']);
        foreach ([0.1, 0.9] as $quantile) {
            $predicted = (new HistGradientBoostingRegressor('quantile', $quantile, maxLeafNodes: 4))->fit(
                $data,
            )->predict($data);
            $below = array_map(
                static fn(float $rent, float $bound): int => (int) ($rent <= $bound),
                $data->column('rent'),
                $predicted,
            );
            self::assertEqualsWithDelta($quantile, array_sum($below) / 1500, 0.015);
        }
        $rows = array_map(
            static fn(int $at): array => ['x' => $at % 2, 'y' => $at % 7 ? 10 * ($at % 2) : 1e9],
            range(1, 200),
        );
        $median = (new HistGradientBoostingRegressor('absolute_error'))->fit(Dataset::fromRows($rows, 'y'));
        self::assertEqualsWithDelta([0, 10], $median->predict([['x' => 0], ['x' => 1]]), 1e-3);
    }

    public function testAWeightIsARepeatAndItsScaleDoesNotMatter(): void
    {
        $data = self::rents(200)->drop('id');
        $weights = [...array_fill(0, 50, 0), ...array_fill(0, 100, 1), ...array_fill(0, 50, 2)];
        $repeated = $data->slice(50)->concat($data->slice(150))->drop('city');
        foreach (['squared_error', 'absolute_error', 'poisson'] as $loss) {
            $model = new HistGradientBoostingRegressor($loss, maxIter: 5, maxDepth: 2, minSamplesLeaf: 1);
            $expected = $model->fit($repeated)->predict($data);
            foreach ([new ArrayObject($weights), Tensor::from($weights)->div(1 << 30)] as $own) {
                self::assertEqualsWithDelta(
                    $expected,
                    $model->fit($data->drop('city'), $own)->predict($data),
                    1e-3,
                    $loss,
                );
            }
        }
    }

    public function testEarlyStoppingKeepsTheBestIterationAtAnyScaleOfTheLabel(): void
    {
        $iterations = [];
        foreach ([1, 2 ** (-30)] as $scale) {
            $scaled = static fn(array $row): array => ['rent' => $scale * $row['rent']] + $row;
            $data = Dataset::fromRows(array_map($scaled, self::flats(600)), 'rent')->select(['area', 'rent']);
            $model = new HistGradientBoostingRegressor(maxIter: 500, earlyStopping: true, randomState: 3);
            $iterations[] = $model->fit($data)->nIter();
        }
        self::assertTrue(
            $iterations[0] === $iterations[1] && $iterations[0] > 3 && $iterations[0] < 60,
            json_encode($iterations),
        );
        $cut = new HistGradientBoostingRegressor(maxIter: $iterations[0], earlyStopping: true, randomState: 3);
        self::assertSame($model->predict($data), $cut->fit($data)->predict($data));

        $noise = Dataset::fromTensors(Tensor::randn([10_001, 1]), Tensor::randn([10_001]));
        self::assertLessThan(20, (new HistGradientBoostingRegressor(maxIter: 40))->fit($noise)->nIter());
        self::assertSame(40, (new HistGradientBoostingRegressor(maxIter: 40))->fit($noise->head(10_000))->nIter());
    }

    public function testTheLatestRowsAreLearntAfterTheyDecideWhenToStop(): void
    {
        $row = static fn(int $at): array => [
            't' => $at,
            'x' => $at % 2,
            'y' => (10 * ($at % 2)) + ($at >= 920 ? 100 : 0),
        ];
        $data = Dataset::fromRows(array_map($row, range(0, 999)), 'y')->splitBy(time: 't');
        $model = (new HistGradientBoostingRegressor(earlyStopping: true))->fit($data);
        self::assertEqualsWithDelta([100, 110], $model->predict([$row(1000), $row(1001)]), 5);
    }

    public function testAnUnseenCategoryIsAnOutlierAmongCommonOnes(): void
    {
        $rows = array_map(static fn(int $at): array => ['a' => $at, 'c' => ['p', 'q'][$at % 2]], range(1, 300));
        $forest = (new IsolationForest(randomState: 1))->fit(Dataset::fromRows($rows));
        [$known, $unseen] = $forest->scoreSamples([['a' => 150, 'c' => 'p'], ['a' => 150, 'c' => 'new']]);
        self::assertLessThan($known - 0.2, $unseen);
    }

    public function testAFewRowsAreReadAsManyAre(): void
    {
        $rows = [...self::flats(100), ['floor' => -9] + self::flats(1)[0]];
        $odd = [
            ['floor' => -9],
            ['floor' => 2.5],
            ['floor' => '3'],
            ['area' => 70],
            ['area' => NAN],
            ['city' => 7],
            ['floor' => true],
        ];
        $queries = array_map(static fn(array $change): array => array_reverse($change + self::FLAT), $odd);
        foreach ([[], [-9]] as $missing) {
            $pipeline = (new Pipeline([]))->fit(Dataset::fromRows($rows, 'rent', missing: $missing));
            foreach ($queries as $query) {
                $many = $pipeline->transform(array_fill(0, 50, $query))->head(2);
                self::assertSame([...$many->rows()], [...$pipeline->transform([$query, $query])->rows()]);
            }
        }
    }

    public function testAConstrainedDateIsNotUndoneByItsWeekday(): void
    {
        $model = (new HistGradientBoostingRegressor(maxIter: 20, monotonicCst: ['day' => 1]))->fit(self::rents(500));
        $days = array_map(
            static fn(int $day): array => ['day' => gmdate('Y-m-d', 1_700_000_000 + (86_400 * $day))] + self::FLAT,
            range(0, 700),
        );
        $rents = $model->predict($days);
        $sorted = $rents;
        sort($sorted);
        self::assertSame($sorted, $rents);
    }

    public function testWithNothingToSplitOnItPredictsTheMean(): void
    {
        $data = Dataset::fromRows([['x' => 1, 'z' => null, 'y' => 2.0], ['x' => 1, 'z' => null, 'y' => 6.0]], 'y');
        foreach ([new HistGradientBoostingRegressor(), new RandomForestRegressor(bootstrap: false)] as $model) {
            $expected = [['base' => 4.0, 'contributions' => ['x' => 0.0, 'z' => 0.0]]];
            self::assertSame([[4.0, 4.0], $expected], [
                $model->fit($data)->predict($data),
                $model->explain($data->head(1)),
            ]);
        }
    }

    public function testNamesWhatIsWrong(): void
    {
        [$data, $boosting] = [
            self::rents(50),
            static fn(...$settings) => new HistGradientBoostingRegressor(...$settings),
        ];
        $negative = Dataset::fromRows([['x' => 1, 'y' => 0], ['x' => 2, 'y' => -1]], 'y');
        $cases = [
            'quantile must be between 0 and 1, not null' => static fn() => $boosting('quantile'),
            "quantile goes with loss: 'quantile'" => static fn() => $boosting(quantile: 0.9),
            'learningRate must be above 0' => static fn() => $boosting(learningRate: NAN),
            'maxBins must be from 2 to 255' => static fn() => $boosting(maxBins: 256),
            "monotonicCst['area'] must be 1, -1 or 0" => static fn() => $boosting(monotonicCst: ['area' => 'up']),
            "monotonicCst has 'size', and the columns" => static fn() => $boosting(monotonicCst: ['size' => 1])->fit(
                $data,
            ),
            "column 'city' has categories, so it cannot be monotonic" => static fn() => $boosting(monotonicCst: [
                'city' => 1,
            ])->fit($data),
            'more than two classes cannot be monotonic' =>
                static fn() => (new HistGradientBoostingClassifier(monotonicCst: ['area' => 1]))->fit(self::bands(50, [
                    1,
                    2,
                    3,
                ])),
            'the label of row 2 is -1, and must be 0 or more' => static fn() => $boosting('poisson')->fit($negative),
            'the label of row 1 is 0, and must be above 0' => static fn() => $boosting('gamma')->fit($negative),
            'a number for each of the 50 rows' => static fn() => $boosting()->fit($data, [1, 2]),
            'the weight of row 2 is -1' => static fn() => $boosting()->fit($negative, [1, -1]),
            'sampleWeight has null for row 2' => static fn() => $boosting()->fit($negative, [1, null]),
            'no row with a weight above 0' => static fn() => $boosting()->fit($negative, [0, 0]),
            'the loss is not finite' => static fn() => $boosting(learningRate: 1e30)->fit($data),
            'maxFeatures must be one of' => static fn() => new RandomForestRegressor(maxFeatures: 'auto'),
            'maxSamples needs bootstrap' => static fn() => new RandomForestClassifier(
                bootstrap: false,
                maxSamples: 0.5,
            ),
            'cannot draw more rows than the 50' => static fn() => (new RandomForestRegressor(maxSamples: 51))->fit(
                $data,
            ),
            "contamination must be 'auto', or above 0" => static fn() => new IsolationForest(contamination: 0.6),
        ];
        foreach ($cases as $message => $action) {
            self::assertThrows(TalarioException::class, $message, $action);
        }
        self::assertThrows(ArgumentException::class, 'not fitted', static fn() => $boosting()->explain([self::FLAT]));
    }
}
