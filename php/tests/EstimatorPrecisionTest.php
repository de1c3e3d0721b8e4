<?php

declare(strict_types=1);

namespace Talario\Tests;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimators\KMeans;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\KNeighborsRegressor;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\ModelStore;
use Talario\Precision;
use Talario\Tensor;
use Talario\Tests\Saved\Houses;

/** Estimators on numbers that are large beside their differences, against plain float64 arithmetic. */
final class EstimatorPrecisionTest extends TestCase
{
    /** Where each of two groups of rows lies, and how far apart the rows of a group are. */
    public static function magnitudes(): array
    {
        $cases = [];
        foreach ([
            'ordinary' => [[0.0, 3.0], 1.0],
            'coordinates' => [[48.137, -122.42], 1e-6],
            'seconds' => [[1.6e9, 1.75e9], 10.0],
            'milliseconds' => [[1.7e12, 1.7e12 + 4000], 100.0],
            'squares past float32' => [[-1e37, 1e37], 1e30],
            'squares below float32' => [[0.0, 1e-27], 1e-30],
        ] as $name => $case) {
            $cases += [$name => [...$case, false], "{$name}, sparse" => [...$case, true]];
        }
        return $cases;
    }

    /** @dataProvider magnitudes */
    public function testNeighborsAreTheNearest(array $places, float $spread, bool $isSparse): void
    {
        $rows = self::scatter(330, $places, $spread);
        [$train, $queries] = [array_slice($rows, 0, 300), array_slice($rows, 295)];
        $expected = [];
        foreach ($queries as $query) {
            $squares = array_map(static fn(array $row): float => self::square($row, $query), $train);
            asort($squares);
            $expected[] = 1e9 + (array_sum(array_slice(array_keys($squares), 0, 4)) / 4);
        }
        $model = (new KNeighborsRegressor(4))->fit(self::table($train, $isSparse));
        $loaded = ModelStore::fromString(ModelStore::toString($model));
        self::assertSame($expected, $loaded->predict(self::table($queries, $isSparse)));

        $data = self::table($train, $isSparse);
        self::assertSame($data->column('y'), (new KNeighborsRegressor(3, 'distance'))->fit($data)->predict($data));
    }

    /** @dataProvider magnitudes */
    public function testEachCentreIsTheMeanOfTheRowsNearestToIt(array $places, float $spread, bool $isSparse): void
    {
        $rows = self::scatter(200, $places, $spread);
        $data = self::table($rows, $isSparse);
        $model = ModelStore::fromString(ModelStore::toString((new KMeans(9, nInit: 1, tol: 0))->fit($data)));
        $centres = array_map(array_values(...), $model->clusterCenters());
        [$nearest, $inertia, $pulls] = [[], 0.0, array_fill(0, 9, 0.0)];
        foreach ($rows as $row) {
            $squares = array_map(static fn(array $centre): float => self::square($row, $centre), $centres);
            $cluster = array_search(min($squares), $squares, true);
            $nearest[] = $cluster;
            $inertia += min($squares);
            $pulls[$cluster] += ($row[0] - $centres[$cluster][0]) / $spread;
        }
        self::assertSame($nearest, $model->predict($data));
        self::assertEqualsWithDelta(array_fill(0, 9, 0.0), $pulls, 1e-3);
        self::assertEqualsWithDelta([1, -1], [$model->inertia() / $inertia, $model->score($data) / $inertia], 1e-6);
    }

    public function testManyNeighborsOfManyRowsAreFoundInBatches(): void
    {
        $line = Tensor::arange(1101)->float();
        $means = (new KNeighborsRegressor(1001))->fit(Dataset::fromTensors($line, $line))->predict($line);
        self::assertSame($line->clamp(500, 600)->toArray(), $means);
        $votes = (new KNeighborsClassifier(1001))->fit(Dataset::fromTensors($line, $line->ge(550)))->predict($line);
        self::assertSame($line->ge(550)->toArray(), $votes);
    }

    public function testSeedsFindCloseClustersFarFromTheOrigin(): void
    {
        $row = static fn(int $at): array => ['time' => (($at % 2) * (10 ** 9)) + (($at % 6) * 20) + ($at / 1000)];
        $model = (new KMeans(6, nInit: 1))->fit($data = Dataset::fromRows(array_map($row, range(0, 119))));
        $clusters = $model->predict($data);
        self::assertCount(6, array_unique($clusters));
        self::assertSame(array_slice($clusters, 6), array_slice($clusters, 0, -6));
    }

    public function testIntegerTensorsKeepEveryDigit(): void
    {
        $times = Tensor::arange(1_700_000_000, 1_700_000_020);
        $data = Dataset::fromTensors($times, Tensor::arange(20));
        foreach ([new KNeighborsRegressor(1), new Ridge(0)] as $regressor) {
            self::assertEqualsWithDelta([7], $regressor->fit($data)->predict([[1_700_000_007]]), 1e-5);
            self::assertEqualsWithDelta(range(0, 19), $regressor->predict($times), 1e-5);
        }
    }

    public function testRidgeTakesTensorsThatAreWiderThanATable(): void
    {
        $samples = Tensor::rand([3, 100_001]);
        $ridge = (new Ridge(1e-3))->fit(Dataset::fromTensors($samples, Tensor::from([1.0, 5.0, 2.0])));
        self::assertEqualsWithDelta([1, 5, 2], $ridge->predict($samples), 1e-3);
    }

    public function testNeighborsAreTheSameOnAGpuInFastPrecision(): void
    {
        $data = self::table(self::scatter(200, [0.0, 300.0], 1.0), false);
        $expected = (new KNeighborsRegressor())->fit($data)->predict($data);
        Engine::setDefaultDevice(self::vulkan()['id']);
        Engine::setPrecision(Precision::Fast);
        try {
            self::assertSame($expected, (new KNeighborsRegressor())->fit($data)->predict($data));
            self::assertSame(Precision::Fast, Engine::precision());
        } finally {
            Engine::setPrecision(Precision::Exact);
        }
    }

    public function testGradientModelsSeeTheSecondsOfATimestamp(): void
    {
        $table = static fn(int $start, bool $isSparse): Dataset => Houses::oneHot(
            Dataset::fromRows(
                array_map(
                    static fn(int $at): array => [
                        'rooms' => 1 + ($at % 3),
                        'time' => $start + $at,
                        'y' => (int) ((($at * 7) % 20) < ($at / 2)),
                    ],
                    range(0, 39),
                ),
                'y',
            ),
            6,
            $isSparse,
        );
        foreach ([false, true] as $isSparse) {
            [$small, $large] = [$table(0, $isSparse), $table(1_700_000_000, $isSparse)];
            [$near, $far] = [(new LogisticRegression())->fit($small), (new LogisticRegression())->fit($large)];
            $loaded = ModelStore::fromString(ModelStore::toString($far));
            self::assertEqualsWithDelta($near->predictProba($small), $loaded->predictProba($large), 1e-5);
            self::assertEqualsWithDelta($near->coef(), $far->coef(), 1e-4);
            $slope = array_values($far->coef()[0])[6];
            self::assertEqualsWithDelta($near->intercept()[0], $far->intercept()[0] + ($slope * 1.7e9), 1e-3);
        }
        $perceptron = new MLPRegressor([4], maxIter: 3, randomState: 1);
        [$small, $large] = [$table(0, false), $table(1_700_000_000, false)];
        self::assertEqualsWithDelta(
            $perceptron->fit($small)->predict($small),
            $perceptron->fit($large)->predict($large),
            1e-4,
        );
    }

    public function testLogisticRegressionFindsASignalInTheDifferenceOfTwoTimes(): void
    {
        [$random, $rows] = [new Randomizer(new Mt19937(1)), []];
        for ($row = 0; $row < 400; $row++) {
            [$opened, $isSlow] = [$random->getInt(1_500_000_000, 1_700_000_000), $row % 2];
            // Three of four slow tickets get a complaint, and one of four quick ones.
            $rows[] = [
                'opened' => $opened,
                'closed' => $opened + (60 * $isSlow),
                'y' => ($row % 8) < 2 ? 1 - $isSlow : $isSlow,
            ];
        }
        $model = ModelStore::fromString(ModelStore::toString((new LogisticRegression())->fit(Dataset::fromRows(
            $rows,
            'y',
        ))));
        $chances = array_column($model->predictProba($rows), 1);
        $meanOf = static fn(int $first): float => array_sum(array_column(array_chunk($chances, 2), $first)) / 200;
        self::assertEqualsWithDelta([0.25, 0.75], [$meanOf(0), $meanOf(1)], 1e-4);
        self::assertEqualsWithDelta(['opened' => -log(9) / 60, 'closed' => log(9) / 60], $model->coef()[0], 5e-4);
    }

    public function testAWideLogisticFitOnUnscaledColumnsReachesItsOptimum(): void
    {
        $samples = Tensor::randn([20, 90])->mul(Tensor::rand([90])->mul(10)->sub(3)->exp());
        $labels = Tensor::arange(20)->remainder(2);
        $model = (new LogisticRegression())->fit(Dataset::fromTensors($samples, $labels));
        // There, the coefficients are the sum of the rows, each times its label less its probability.
        $rows = $model->predictProba($samples);
        $residual = static fn(array $row, int $label): float => $label === 1 ? $row[0] : -$row[1];
        $expected = Tensor::from(array_map($residual, $rows, $labels->toArray()))->matmul($samples);
        self::assertLessThan(
            1e-3,
            Tensor::from($model->coef()[0])->sub($expected)->norm()->div($expected->norm())->item(),
        );
    }

    public static function classCounts(): array
    {
        return ['the whole Hessian' => [5], 'its blocks' => [33]];
    }

    /** @dataProvider classCounts */
    public function testALogisticFitOnRawPixelsReachesItsOptimum(int $classes): void
    {
        // Neighbouring pixels are alike, and the classes overlap.
        $pixels = Tensor::randn([400, 30])
            ->cumsum(1)
            ->cumsum(1)
            ->mul(4)
            ->add(128)
            ->clamp(0, 255)
            ->round();
        $noise = Tensor::randn([400, $classes])->mul(10 * $classes);
        $labels = $pixels
            ->sub(128)
            ->matmul(Tensor::randn([30, $classes]))
            ->add($noise)
            ->argmax(1);
        $labels[":{$classes}"] = Tensor::arange($classes);
        $model = (new LogisticRegression())->fit(Dataset::fromTensors($pixels, $labels));
        self::assertLessThan(1000, $model->nIter());
        // There, a class's coefficients are the sum of the rows, each times its label less its probability.
        $chances = Tensor::from(array_map(array_values(...), $model->predictProba($pixels)));
        $residuals = $labels->unsqueeze(1)->eq(Tensor::from($model->classes()))->float()->sub($chances);
        $expected = $residuals->t()->matmul($pixels->sub($pixels->mean(0)));
        $error = Tensor::from($model->coef())->sub($expected)->norm()->div($expected->norm())->item();
        self::assertLessThan(0.02, $error);
    }

    public function testALogisticFitOnAlmostSeparableClassesGoesOnToItsOptimum(): void
    {
        $labels = Tensor::arange(800)->remainder(40);
        $samples = Tensor::randn([40, 14])[$labels]->add(Tensor::randn([800, 14]), alpha: 1.08)->mul(1000);
        $data = Dataset::fromTensors($samples, $labels);
        $model = (new LogisticRegression())->fit($data);
        self::assertThrows(
            ArgumentException::class,
            'has not converged',
            static fn() => (new LogisticRegression(maxIter: 1000))->fit($data),
        );
        $chances = Tensor::from(array_map(array_values(...), $model->predictProba($samples)));
        $loss = -$chances->gather(1, $labels->unsqueeze(1))->log()->mean()->item();
        // Newton's method in float64 ends at this cross-entropy.
        self::assertEqualsWithDelta(7.84e-4, $loss, 5e-5);
    }

    public function testWithoutAPenaltyColumnsMayRepeat(): void
    {
        $row = static fn(int $at): array => [
            'a' => $at % 2,
            'not a' => 1 - ($at % 2),
            'copy' => $at % 2,
            'y' => (int) (($at % 8) < 2) ^ ($at % 2),
        ];
        $model = (new LogisticRegression(INF))->fit(Dataset::fromRows(array_map($row, range(0, 39)), 'y'));
        $third = log(9) / 3;
        self::assertEqualsWithDelta(['a' => $third, 'not a' => -$third, 'copy' => $third], $model->coef()[0], 1e-4);
    }

    public function testALogisticFitThatHasNotConvergedThrowsUnlessItWasToStopEarly(): void
    {
        // Sparse rows cannot be rotated, and these columns differ only in their fifth digit.
        $common = Tensor::randn([150, 2])->matmul(Tensor::randn([2, 40]))->mul(1e4);
        $differences = Tensor::randn([150, 40])->mul(Tensor::linspace(0, 6, 40)->exp());
        $label = static fn(array $row, int $at): array => $row + ['rooms' => 1, 'y' => $at % 3];
        $rows = array_map($label, $common->add($differences)->toArray(), range(0, 149));
        $data = Houses::oneHot(Dataset::fromRows($rows, 'y'), 6, true);
        $fit = static fn() => (new LogisticRegression(maxIter: 1000))->fit($data);
        self::assertThrows(ArgumentException::class, 'has not converged after 1000 steps', $fit);
        self::assertSame(5, (new LogisticRegression(maxIter: 5))->fit($data)->nIter());
    }

    /** @return list<list<float>> two coordinates, and then a category in six columns of zeros and ones */
    private static function scatter(int $count, array $places, float $spread): array
    {
        $random = new Randomizer(new Mt19937($count));
        $near = static fn(float $place): float => $place + (($spread * $random->getInt(0, 10 ** 6)) / (10 ** 6));
        $category = static fn(): array => array_replace(array_fill(0, 6, 0.0), [$random->getInt(0, 1) => 1.0]);
        $row = static fn(int $at): array => [$near($places[$at % 2]), $near($places[$at % 2]), ...$category()];
        return array_map($row, range(1, $count));
    }

    /** The label is each row's number, plus more than float32 can add it to. */
    private static function table(array $rows, bool $isSparse): Dataset
    {
        $name = static fn(array $row, int $at): array => [
            'a' => $row[0],
            'b' => $row[1],
            'rooms' => 1 + (int) $row[3],
            'y' => 1e9 + $at,
        ];
        return Houses::oneHot(Dataset::fromRows(array_map($name, $rows, array_keys($rows)), 'y'), 6, $isSparse);
    }

    private static function square(array $one, array $other): float
    {
        return array_sum(array_map(static fn(float $a, float $b): float => ($a - $b) ** 2, $one, $other));
    }
}
