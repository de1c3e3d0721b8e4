<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Estimators\KMeans;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\LinearRegression;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\ModelSelection;
use Talario\Pipeline;
use Talario\Tensor;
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
