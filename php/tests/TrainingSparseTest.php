<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimators\MLPClassifier;
use Talario\Internal\Estimators\NeuralNetwork\LazyAdam;
use Talario\ModelStore;
use Talario\NN\Functional;
use Talario\Optim\Adam;
use Talario\Tensor;
use Talario\Tests\Saved\Houses;
use Talario\Tests\Saved\StoreCase;

/** Sparse updates, and the perceptrons that are trained with them. */
final class TrainingSparseTest extends StoreCase
{
    public function testAStepChangesTheGatheredRowsAsADenseOneWouldAndNoOthers(): void
    {
        [$table, $rows] = [Tensor::randn([5, 2], requiresGrad: true), Tensor::from([1, 3])];
        [$expected, $part] = [$table->detach()->clone(), $table->detach()->indexSelect(0, $rows)->requiresGrad_()];
        $settings = ['lr' => 0.1, 'weightDecay' => 0.5, 'amsgrad' => true];
        $optimizers = [new LazyAdam([$table], ...$settings), new Adam([$part], ...$settings)];
        for ($step = 0; $step < 3; $step++) {
            Functional::embedding($rows, $table, sparse: true)
                ->square()
                ->sum()
                ->add($part->square()->sum())
                ->backward();
            foreach ($optimizers as $optimizer) {
                $optimizer->step();
                $optimizer->zeroGrad();
            }
        }
        $expected[$rows] = $part->detach();
        self::assertSame($expected->toArray(), $table->toArray());
    }

    public function testAPerceptronLeavesTheWeightsOfAbsentFeatures(): void
    {
        $rows = [['rooms' => 1, 'y' => 'a'], ['rooms' => 2, 'y' => 'b'], ['rooms' => 5, 'y' => 'b']];
        $data = Houses::oneHot(Dataset::fromRows($rows, 'y'), 6, true);
        $estimator = new MLPClassifier([3], 'tanh', alpha: 1);
        $weights = static fn() => $estimator->toSaved()['fit']['model']['parameters'][0];
        $estimator->partialFit($data);
        $before = $weights();
        $estimator->partialFit($data->slice(1, 1));
        self::assertSame([[1]], $weights()->ne($before)->any(1)->nonzero()->toArray());
    }

    public function testWhatAnEarlierReleaseSavedGoesOnAsItDidThere(): void
    {
        foreach (['dense' => false, 'sparse' => true] as $name => $isSparse) {
            $folder = __DIR__ . "/fixtures/saved-models/continued-1-{$name}";
            $estimator = ModelStore::load($folder);
            $data = Houses::oneHot(Houses::for($estimator)->drop('year'), 6, $isSparse);
            self::assertEqualsWithDelta(
                json_decode(file_get_contents("{$folder}/expected.json"), true),
                [
                    'before' => $estimator->predictProba($data->slice(-3)),
                    'after' => $estimator->partialFit($data->slice(30, 20))->predictProba($data->slice(-3)),
                ],
                1e-5,
            );
        }
    }

    public function testAClassOfOneRowIsNeverHeldOut(): void
    {
        $data = Dataset::fromTensors(Tensor::eye(6), Tensor::arange(6));
        $estimator = new MLPClassifier(
            [],
            learningRateInit: 0.5,
            maxIter: 10,
            earlyStopping: true,
            validationFraction: 0.5,
        );
        self::assertSame(1.0, $estimator->fit($data)->score($data));
    }
}
