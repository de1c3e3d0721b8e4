<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

use ArrayObject;
use LogicException;
use Talario\Autograd;
use Talario\Dataset;
use Talario\Distributed\World;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\FileException;
use Talario\Internal\Native;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Optim\SGD;
use Talario\Tensor;
use Talario\Trainer;

/** What shards compute, in one process. */
final class ShardsTest extends DistributedCase
{
    private static function trainer(Module $model, ?callable $loss = null, mixed ...$options): Trainer
    {
        return new Trainer($model, new SGD($model->parameters(), 0.1), $loss ?? F::crossEntropy(...), ...$options);
    }

    /** The rows of each shard that a model gets in an epoch. */
    private static function cuts(Module $model, int $rows, int $batchSize, ?int $shards, ?World $world = null): array
    {
        $seen = new ArrayObject();
        $loss = static function ($outputs, $labels) use ($seen) {
            Engine::isGradEnabled() && $seen->append(count($labels));
            return F::crossEntropy($outputs, $labels);
        };
        self::trainer($model, $loss, world: $world)->fit(Runs::table($rows), 1, $batchSize, shards: $shards);
        return $seen->getArrayCopy();
    }

    public function testTheyComeToTheGradientAndTheMeasuresOfTheWholeBatch(): void
    {
        $weights = Tensor::from([0.2, 5.0, 1.0]);
        foreach ([
            'plain' => F::crossEntropy(...),
            'weights' => new NN\CrossEntropyLoss($weights, labelSmoothing: 0.1),
            'ignored' => static fn($outputs, $labels) => (
                F::nllLoss($outputs->logSoftmax(1), $labels, ignoreIndex: 1) * 2
            ),
            'sum' => new NN\CrossEntropyLoss($weights, reduction: 'sum'),
            'squares' => static fn($outputs, $labels) => F::mseLoss($outputs->sum(1), $labels->float()),
        ] as $name => $loss) {
            $run = static function (int $shards) use ($loss): array {
                Engine::manualSeed(2);
                [$model, $train, $validation] = [new NN\Linear(6, 3), Runs::table(29), Runs::table(17)];
                $trainer = self::trainer(
                    $model,
                    $loss,
                    metrics: ['last' => static fn($outputs) => $outputs[-2][0]],
                    clipGradNorm: 1.0,
                );
                return [
                    $trainer->fit($train, 2, 12, $validation, false, shards: $shards)->last(),
                    $model->weight->toArray(),
                ];
            };
            self::assertEqualsWithDelta($run(1), $run(5), 1e-5, $name);
            self::assertEqualsWithDelta($run(1), $run(12), 1e-5, $name);
        }
    }

    public function testHowABatchIsCut(): void
    {
        [$linear, $world] = [new NN\Linear(6, 3), World::join()];
        self::assertSame([4, 3, 3, 3, 2], self::cuts($linear, 15, 10, 3));
        self::assertSame([2, 2, 2, 2, 3], self::cuts($linear, 11, 8, 4));
        self::assertSame([1, 1, 1, 1, 1], self::cuts($linear, 5, 3, 8));
        self::assertSame([32], self::cuts($linear, 32, 32, null));
        self::assertSame(array_fill(0, 8, 4), self::cuts($linear, 32, 32, null, $world));
        self::assertSame(
            [8, 8, 8, 8],
            self::cuts(new NN\Sequential($linear, new NN\BatchNorm1d(3)), 32, 32, null, $world),
        );
        self::assertThrows(ArgumentException::class, 'shards', static fn() => self::cuts($linear, 4, 4, 0));
    }

    public function testRunningStatisticsAreTheMeanOfTheShards(): void
    {
        [$norm, $data] = [new NN\BatchNorm1d(6), Runs::table(10)];
        self::trainer($norm)->fit($data, 1, 10, shuffle: false, shards: 3);
        $variances = array_map(static fn($shard) => $shard->var(0) * count($shard), $data->samples()->split([4, 3, 3]));
        self::assertEqualsWithDelta(($data->samples()->mean(0) / 10)->toArray(), $norm->runningMean->toArray(), 1e-6);
        self::assertEqualsWithDelta(
            (0.9 + (Tensor::stack($variances)->sum(0) / 100))->toArray(),
            $norm->runningVar->toArray(),
            1e-6,
        );
        self::assertSame(1, $norm->numBatchesTracked->item());
    }

    public function testEachShardOfEachStepHasItsOwnRandomNumbers(): void
    {
        $draws = new ArrayObject();
        $loss = static function ($outputs) use ($draws) {
            Engine::isGradEnabled() && $draws->append(Tensor::rand([4])->toBytes());
            return $outputs->mean();
        };
        self::trainer(new NN\Linear(6, 3), $loss)->fit(Runs::table(8), 2, 4, shuffle: false, shards: 4);
        self::assertCount(16, array_unique($draws->getArrayCopy()));
    }

    public function testAnUnusedParameterHasNoGradientAndASparseOneStaysSparse(): void
    {
        $run = static function (int $shards): array {
            Engine::manualSeed(3);
            $model = new class(new NN\Embedding(50, 3, sparse: true), new NN\Linear(1, 1)) extends Module {
                public function __construct(
                    public NN\Embedding $table,
                    public NN\Linear $unused,
                ) {}

                public function forward(Tensor $ids): Tensor
                {
                    return ($this->table)($ids);
                }
            };
            $data = Dataset::fromTensors(Tensor::randint(5, [9]), Tensor::randint(3, [9]));
            self::trainer($model)->fit($data, 1, 9, shards: $shards);
            self::assertNull($model->unused->weight->grad());
            self::assertNotNull(Native::sparseGrad($model->table->weight));
            return $model->table->weight->toArray();
        };
        self::assertEqualsWithDelta($run(1), $run(4), 1e-6);
    }

    public function testACounterGoesUpOnceAStepAndATallyCountsEveryShard(): void
    {
        self::assertSame(8, Runs::stateful()[2]);
        $model = new class(new NN\Linear(6, 3)) extends Module {
            public int $rows = 0;

            public function __construct(
                private NN\Linear $linear,
            ) {}

            public function forward(Tensor $x): Tensor
            {
                $this->rows += count($x);
                return ($this->linear)($x);
            }
        };
        self::trainer($model)->fit(Runs::table(23), 1, 10, shards: 3);
        self::assertSame(23, $model->rows);
    }

    public function testWhatCannotFollowFromTheShardsIsRefused(): void
    {
        $recurrent = new class(new NN\Linear(6, 3)) extends Module {
            private ?Tensor $hidden = null;

            public function __construct(
                private NN\Linear $linear,
            ) {}

            public function forward(Tensor $x): Tensor
            {
                $outputs = ($this->linear)($x) + ($this->hidden ?? 0);
                $this->hidden = $outputs->detach();
                return $outputs;
            }
        };
        $fit = static fn($model, $data) => static fn() => self::trainer($model)->fit(
            $data,
            1,
            8,
            shuffle: false,
            shards: 2,
        );
        self::assertThrows(
            ArgumentException::class,
            'different values in model->hidden',
            $fit($recurrent, Runs::table(8)),
        );

        [$table, $ids] = [
            new NN\Embedding(5, 3, maxNorm: 0.1),
            Dataset::fromTensors(Tensor::randint(5, [8]), Tensor::randint(3, [8])),
        ];
        $seed = Engine::getRngState()->narrow(0, 0, 8)->toArray();
        self::assertThrows(ArgumentException::class, "writes to the parameter 'weight'", $fit($table, $ids));
        self::assertSame($seed, Engine::getRngState()->narrow(0, 0, 8)->toArray());
        self::assertNan(F::crossEntropy(Tensor::zeros([1, 2]), Tensor::from([-100]))->item());
    }

    public function testHooksAndActivationCheckpointsWorkInAShard(): void
    {
        $run = static function (bool $recomputes, ?callable $hook = null): array {
            Engine::manualSeed(4);
            $block = new NN\Sequential(new NN\Dropout(), new NN\Linear(6, 6));
            $hook === null || $block[1]->weight->registerHook($hook);
            $again = static fn($x) => $recomputes ? Autograd::checkpoint($block, $x) : $block($x);
            $loss = static fn($outputs, $labels) => F::crossEntropy($again($again($outputs)), $labels);
            self::trainer($block, $loss)->fit(Runs::table(12), 2, 6, shards: 3);
            return $block[1]->weight->toArray();
        };
        self::assertEqualsWithDelta($run(false), $run(true), 1e-6);
        self::assertNotEqualsWithDelta($run(false), $run(false, static fn($gradient) => $gradient * 0), 1e-3);
        $failing = static fn() => $run(false, static fn() => throw new LogicException('from a hook'));
        self::assertThrows(LogicException::class, 'from a hook', $failing);
    }

    public function testAGradientThatArrivesAfterItsParameterWasWholeIsRefused(): void
    {
        $nested = new class extends Autograd\CustomFunction {
            public static Tensor $scale;

            public static function forward($context, Tensor $x): Tensor
            {
                return $x * self::$scale;
            }

            public static function backward($context, Tensor $gradient): Tensor
            {
                Engine::enableGrad(static fn() => self::$scale->mul(2)->backward());
                return $gradient;
            }
        };
        [$model, $nested::$scale] = [new NN\Linear(6, 3), Tensor::ones([], requiresGrad: true)];
        $optimizer = new SGD([...$model->parameters(), $nested::$scale], 0.1);
        $trainer = new Trainer($model, $optimizer, static fn($outputs) => ($nested::apply($outputs)
        * $nested::$scale)->mean());
        self::assertThrows(
            AutogradException::class,
            'Autograd::checkpoint',
            static fn() => $trainer->fit(Runs::table(4), shards: 2),
        );
    }

    public function testACheckpointKeepsItsShards(): void
    {
        $run = function (mixed ...$options): array {
            Engine::manualSeed(7);
            return Runs::mlp(...$options, checkpoint: "{$this->dir}/run");
        };
        $run(shards: 3, onEpoch: static fn() => false);
        self::assertThrows(FileException::class, 'shards was 3, but is now 4', static fn() => $run(shards: 4));
        self::assertSame(Runs::of('mlp/3')['mlp/3'], $run());
    }
}
