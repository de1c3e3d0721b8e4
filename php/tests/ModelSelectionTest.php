<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Estimators\KMeans;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\LinearRegression;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\ModelSelection;
use Talario\Pipeline;
use Talario\Tensor;
use Talario\Tests\Saved\Decisions;
use Talario\Tests\Saved\Houses;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\StandardScaler;

final class ModelSelectionTest extends TestCase
{
    public function testEachFoldIsScoredByACopyFittedOnTheOthers(): void
    {
        [$data, $ridge] = [Houses::labelled('price'), new Ridge()];
        $folds = [...$data->folds(3, seed: 5)];
        $expected = array_map(static fn(array $fold): float => (new Ridge())->fit($fold[0])->score($fold[1]), $folds);
        self::assertSame($expected, ModelSelection::crossValScore($ridge, $data, 3, randomState: 5));
        self::assertSame($expected, ModelSelection::crossValScore($ridge, $data, $folds));
        self::assertThrows(ArgumentException::class, 'not fitted', $ridge->coef(...));
        self::assertThrows(
            ArgumentException::class,
            'cv must be from 2 to 90',
            static fn() => ModelSelection::crossValScore($ridge, $data, 1),
        );
    }

    public function testTheSeedCoversTheEstimatorToo(): void
    {
        $scores = static fn(): array => ModelSelection::crossValScore(
            new MLPRegressor([3], maxIter: 1),
            Houses::labelled('price'),
            2,
            randomState: 1,
        );
        self::assertSame($scores(), $scores());
    }

    public function testAClassifiersFoldsAreStratified(): void
    {
        $data = Dataset::fromTensors(Tensor::randn([50, 1]), Tensor::arange(50)->lt(10));
        $positives = static fn(Estimator $_, Dataset $test): int => $test->labels()->sum()->item();
        self::assertSame(
            array_fill(0, 5, 2.0),
            ModelSelection::crossValScore(new KNeighborsClassifier(), $data, scoring: $positives),
        );
    }

    public function testPipelinesAreJudgedOnTheirOwnColumns(): void
    {
        $data = Houses::labelled('price')->cast(['rooms' => 'string']);
        $steps = static fn(): array => [new StandardScaler(), new OneHotEncoder()];
        $pipeline = new Pipeline($steps(), new Ridge());
        self::assertSame(
            ModelSelection::crossValScore($pipeline, $data, $data->folds(3, seed: 1)),
            ModelSelection::crossValScore($pipeline, $data, 3, randomState: 1),
        );
        self::assertThrows(ArgumentException::class, 'not fitted', static fn() => $pipeline->score($data));
        self::assertSame(
            Houses::FEATURES,
            array_keys(ModelSelection::permutationImportance($pipeline->fit($data), $data)),
        );
        self::assertCount(2, ModelSelection::crossValScore(
            new Pipeline($steps(), new KMeans(2)),
            $data->drop('price'),
            2,
        ));
    }

    public function testNamedScoresAreScikitLearns(): void
    {
        [$data, $model] = [Decisions::labelled('two', time: 'day'), new LogisticRegression(classWeight: 'balanced')];
        foreach (Decisions::recorded('scored') as [$scoring, $expected]) {
            self::assertEqualsWithDelta(
                $expected,
                ModelSelection::crossValScore($model, $data, 3, $scoring),
                1e-5,
                $scoring,
            );
        }
    }

    public function testAGridSearchIsScikitLearnsAndRefitsTheBest(): void
    {
        $data = Decisions::labelled('amount', 'group');
        $grid = ['alpha' => [1000.0, 0.1, 30.0], 'fitIntercept' => [true, false]];
        foreach (Decisions::recorded('searched') as [$scoring, $expected]) {
            $seen = [];
            $search = ModelSelection::gridSearch(
                static fn(array $settings) => new Ridge(...$settings),
                $grid,
                $data,
                $data->folds(4, shuffle: false),
                $scoring,
                progress: static function (int $done, int $total, array $result) use (&$seen): void {
                    $seen["{$done}/{$total}"] = $result['mean'];
                },
            );
            self::assertEqualsWithDelta(
                array_combine(['1/6', '2/6', '3/6', '4/6', '5/6', '6/6'], $expected),
                $seen,
                1e-9,
            );
            rsort($expected);
            self::assertEqualsWithDelta($expected, $search->table()->column('mean'), 1e-9);
            self::assertSame(max($seen), $search->bestScore);
            self::assertSame((new Ridge(...$search->bestParams))->fit($data)->coef(), $search->bestEstimator->coef());
        }
        self::assertMatchesRegularExpression(
            '/rank +mean +std +seconds +param_alpha +param_fitIntercept\n.* 0\.1 /s',
            (string) $search,
        );
    }

    public function testCandidatesShareTheirFoldsAndOneThatFailsLoses(): void
    {
        [$data, $scaler] = [Houses::labelled('kind'), new StandardScaler()];
        $make = static fn(array $settings) => new Pipeline([$scaler], new KNeighborsClassifier(...$settings));
        $search = ModelSelection::gridSearch(
            $make,
            [['nNeighbors' => [500, 3]], ['nNeighbors' => [3], 'weights' => ['uniform']]],
            $data,
        );
        self::assertSame($search->results[0]['scores'], $search->results[1]['scores']);
        self::assertSame(['3', '3', '500'], $search->table()->column('param_nNeighbors'));
        self::assertStringContainsString('needs 500 or more', $search->table()->column('error')[2]);
        $cases = [
            'no candidate has a score: KNeighborsClassifier' => [$make, ['nNeighbors' => [500]]],
            'nNeighbors must be from 1' => [$make, ['nNeighbors' => [3, 0]]],
            "'nNeighbors' has 3" => [$make, ['nNeighbors' => 3]],
            'use randomSearch' => [$make, array_fill_keys(range('a', 'z'), range(1, 10))],
            'must return an estimator, not null' => [static fn() => null, ['a' => [1]]],
            "not 'auc'" => [$make, ['nNeighbors' => [3]], 'scoring' => 'auc'],
        ];
        foreach ($cases as $message => $arguments) {
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => ModelSelection::gridSearch(...$arguments, data: $data),
            );
        }
    }

    public function testARandomSearchRepeatsNoCombinationAndFollowsItsSeed(): void
    {
        $tried = static fn(array $distributions, int $seed): array => array_column(
            ModelSelection::randomSearch(
                static fn(array $settings) => new Ridge(...$settings),
                $distributions,
                Houses::labelled('price'),
                nIter: 8,
                cv: 2,
                randomState: $seed,
            )->results,
            'params',
        );
        $all = $tried(['alpha' => [1, 2, 3], 'fitIntercept' => [true, false]], 1);
        self::assertSame([6, 6], [count($all), count(array_unique($all, SORT_REGULAR))]);
        $logUniform = ['alpha' => static fn(float $share): float => 10 ** (2 * $share)];
        $alphas = array_column($tried($logUniform, 1), 'alpha');
        self::assertCount(8, array_filter(
            array_unique($alphas),
            static fn(float $alpha): bool => $alpha >= 1 && $alpha < 100,
        ));
        self::assertSame($alphas, array_column($tried($logUniform, 1), 'alpha'));
        self::assertNotSame($alphas, array_column($tried($logUniform, 2), 'alpha'));
    }

    public function testImportanceIsTheFallInScore(): void
    {
        $samples = Tensor::randn([2000, 3]);
        $data = Dataset::fromTensors($samples, $samples->matmul(Tensor::from([0.6, 0.0, 0.8])));
        $line = (new LinearRegression())->fit($data);
        $importances = ModelSelection::permutationImportance($line, $data, nRepeats: 3, randomState: 1);
        self::assertSame([2, 0, 1], array_keys($importances));
        // Shuffling adds twice the variance that a column explains.
        self::assertEqualsWithDelta([2 * 0.64, 2 * 0.36, 0], array_column($importances, 'mean'), 0.08);
        self::assertGreaterThan(0, $importances[2]['std']);
        self::assertSame($importances, ModelSelection::permutationImportance(
            $line,
            $data,
            nRepeats: 3,
            randomState: 1,
        ));
    }
}
