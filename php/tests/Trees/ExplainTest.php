<?php

declare(strict_types=1);

namespace Talario\Tests\Trees;

use Talario\Dataset;
use Talario\Estimators\HistGradientBoostingClassifier;
use Talario\Estimators\HistGradientBoostingRegressor;
use Talario\Estimators\KMeans;
use Talario\Estimators\LinearRegression;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\RandomForestClassifier;
use Talario\Estimators\RandomForestRegressor;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\Pipeline;
use Talario\Transformers\DateFeatures;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\PCA;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

final class ExplainTest extends TreeCase
{
    public function testARegressorsContributionsAddUpFromTheMeanPrediction(): void
    {
        [$data, $rows] = [self::rents(400), array_combine([9, 'b', 2], self::flats(3))];
        $weights = array_map(static fn(int $at): int => 1 + ($at % 5), range(1, 400));
        foreach ([
            new HistGradientBoostingRegressor(maxIter: 30),
            new RandomForestRegressor(3, maxFeatures: 2, bootstrap: false),
        ] as $model) {
            $explanations = $model->fit($data, $weights)->explain($rows);
            self::assertEqualsWithDelta($model->predict($rows), array_map(self::total(...), $explanations), 1e-9);
            self::assertSame(['id', 'area', 'city', 'day', 'floor'], array_keys($explanations['b']['contributions']));
            $mean =
                array_sum(array_map(static fn($a, $b) => $a * $b, $model->predict($data), $weights))
                / array_sum($weights);
            self::assertEqualsWithDelta($mean, $explanations[9]['base'], 1e-3);
            self::assertSame([], $model->explain([]));
        }
        $counts = (new HistGradientBoostingRegressor('poisson', maxIter: 5))->fit($data);
        self::assertEqualsWithDelta($counts->predict($rows)[9], exp(self::total($counts->explain($rows)[9])), 1e-8);
        self::assertThrows(ArgumentException::class, 'not a classifier', static fn() => $counts->explain($rows, 'a'));
    }

    public function testAClassifierExplainsTheSecondOfTwoClassesOrElseThePredictedOne(): void
    {
        $rows = self::flats(12);
        $steps = static fn(): array => [
            new DateFeatures(),
            new SimpleImputer(),
            new OneHotEncoder(),
            new StandardScaler(),
        ];
        foreach ([[false, true], ['low', 'middle', 'top']] as $names) {
            $data = self::bands(300, $names)->drop('id');
            foreach ([
                new HistGradientBoostingClassifier(maxIter: 9),
                new RandomForestClassifier(5),
                new Pipeline($steps(), new LogisticRegression()),
            ] as $model) {
                $expected = count($names) === 2 ? array_fill(0, 12, true) : $model->fit($data)->predict($rows);
                $explanations = $model->fit($data)->explain($rows);
                self::assertSame(
                    count($names) === 2 ? $expected : $model->predict($rows),
                    array_column($explanations, 'class'),
                );
                foreach ($rows as $at => $row) {
                    $totals = array_map(static fn($name): float => self::total(
                        $model->explain([$row], $name)[0],
                    ), $names);
                    self::assertEqualsWithDelta(
                        $totals[array_search($explanations[$at]['class'], $names, true)],
                        self::total($explanations[$at]),
                        1e-9,
                    );
                    $odds = array_map(static fn(float $total): float => exp(
                        $total / (count($names) === 2 ? 2 : 1),
                    ), $totals);
                    $chances = $model instanceof RandomForestClassifier
                        ? $totals
                        : array_map(static fn(float $own): float => $own / array_sum($odds), $odds);
                    self::assertEqualsWithDelta(array_values($model->predictProba([$row])[0]), $chances, 1e-5);
                }
                self::assertThrows(
                    ArgumentException::class,
                    'there is no class',
                    static fn() => $model->explain($rows, 'other'),
                );
            }
        }
    }

    public function testALinearContributionIsTheCoefficientTimesTheDistanceFromTheMean(): void
    {
        $rows = [
            ['a' => 0, 'b' => 1e9, 'y' => 1],
            ['a' => 2, 'b' => 1e9, 'y' => 7],
            ['a' => 1, 'b' => 1e9 + 3, 'y' => -2],
        ];
        $found = (new LinearRegression())->fit(Dataset::fromRows($rows, 'y'))->explain(['k' => [
            'b' => 1e9 + 2,
            'a' => 5,
        ]]);
        self::assertEqualsWithDelta(['k' => ['base' => 2, 'contributions' => ['a' => 12, 'b' => -2]]], $found, 1e-5);

        // The columns nearly depend on each other, so the model is fitted on rotated ones.
        $row = static fn(int $at): array => [
            'start' => 1e6 * $at,
            'end' => (1e6 * $at) + ($at % 9),
            'late' => (($at % 9) + ($at % 2)) > 4,
        ];
        $data = Dataset::fromRows(array_map($row, range(1, 90)), 'late');
        $model = (new LogisticRegression())->fit($data);
        $expected = $model->coef()[0]['start'] * (3e6 - 45.5e6);
        self::assertEqualsWithDelta(
            $expected,
            $model->explain([$row(3)])[0]['contributions']['start'],
            1e-5 * abs($expected),
        );
        self::assertEqualsWithDelta(
            $model->predictProba([$row(3)])[0]['true'],
            1 / (1 + exp(-self::total($model->explain([$row(3)])[0]))),
            1e-4,
        );
    }

    public function testAPipelineExplainsUnderItsInputColumns(): void
    {
        [$data, $rows] = [
            self::rents(300)->drop('id')->rename(['floor' => 'city_Oslo']),
            [5 => ['city_Oslo' => 1] + self::flats(1)[0]],
        ];
        foreach ([false, true] as $isSparse) {
            $dates = new Pipeline([
                new DateFeatures(oneHot: ['quarter'], cyclical: ['dayOfYear']),
                new OneHotEncoder('day_dayOfWeek', sparseOutput: $isSparse),
            ]);
            $model = (new Pipeline([
                $dates,
                new SimpleImputer(),
                new OneHotEncoder(sparseOutput: $isSparse),
            ], new Ridge()))->fit($data);
            [5 => $found] = $model->explain($rows);
            self::assertSame(['area', 'city', 'day', 'city_Oslo'], array_keys($found['contributions']));
            self::assertEqualsWithDelta($model->predict($rows)[5], self::total($found), 1e-6);
            self::assertEqualsWithDelta(self::RENTS[$rows[5]['city']] - 660, $found['contributions']['city'], 70);
        }
        $numbers = $data->select(['area', 'rent']);
        $mixed = (new Pipeline([new PCA()], new Ridge()))->fit($numbers);
        self::assertThrows(ArgumentException::class, 'PCA may mix columns', static fn() => $mixed->explain($rows));
        $clusters = (new Pipeline([], new KMeans(2)))->fit($numbers);
        self::assertThrows(
            ArgumentException::class,
            'KMeans has no explain()',
            static fn() => $clusters->explain($rows),
        );
    }
}
