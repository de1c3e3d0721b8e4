<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use ArrayIterator;
use ArrayObject;
use Countable;
use IteratorIterator;
use RuntimeException;
use Talario\Data\DataLoader;
use Talario\Data\SubsetRandomSampler;
use Talario\Data\TensorDataset;
use Talario\Data\WeightedRandomSampler;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\Optim\SGD;
use Talario\Tensor;
use Talario\Trainer;

/**
 * A trainer on loaders, on named inputs, and without labels.
 *
 * @mago-expect lint:kan-defect Each test loops over kinds of data.
 */
final class TrainerInputsTest extends LoadingCase
{
    private static function trainer(NN\Module $model, ?callable $loss = null, array $metrics = []): Trainer
    {
        $optimizer = new SGD($model->parameters(), lr: 0.5);
        return new Trainer($model, $optimizer, $loss ?? F::crossEntropy(...), $metrics, progress: false);
    }

    private static function network(): NN\Module
    {
        Engine::manualSeed(5);
        return new NN\Sequential(new NN\Linear(2, 8), new NN\Dropout(0.2), new NN\Linear(8, 2));
    }

    /** It looks users up by their distance from 2^24. */
    private static function lookup(): NN\Module
    {
        Engine::manualSeed(5);
        return new class extends NN\Module {
            public NN\Embedding $users;

            public function __construct()
            {
                $this->users = new NN\Embedding(150, 2);
            }

            public function forward(Tensor $user, Tensor $weight): Tensor
            {
                return ($this->users)($user->sub(2 ** 24))->mul($weight->unsqueeze(1));
            }
        };
    }

    private static function rows(): array
    {
        $row = static fn(int $n) => ['weight' => 9.5, 'user' => 2 ** 24 + $n, 'label' => $n % 2];
        return array_map($row, range(0, 149));
    }

    public function testALoaderOverADatasetTrainsAsTheDatasetDoes(): void
    {
        $data = Dataset::fromTensors(Tensor::randn([21, 2]), Tensor::randint(2, [21]));
        $direct = self::trainer(self::network())->fit($data, 3, 8, $data);
        $loader = new DataLoader($data, 8, shuffle: true);
        self::assertSame($direct->epochs, self::trainer(self::network())->fit($loader, 3, validation: $loader)->epochs);
    }

    public function testIdsStayExactFromEveryKindOfData(): void
    {
        $rows = self::rows();
        $column = static fn(string $name) => Tensor::from(array_column($rows, $name));
        $table = Dataset::fromRows($rows, 'label');
        $sources = [
            $rows,
            array_map(static fn(array $row) => [$row['user'], $row['weight'], $row['label']], $rows),
            array_map(static fn(array $row) => [array_slice($row, 0, 2), $row['label']], $rows),
            $table,
            $table->withColumn('label', static fn(array $row) => ['even', 'odd'][$row['label']]),
            new TensorDataset(labels: $column('label'), user: $column('user'), weight: $column('weight')),
            new DataLoader($table->rename(['user' => 'id']), 32, true, columns: ['user' => 'id', 'weight']),
        ];
        $histories = [];
        foreach ($sources as $source) {
            $trainer = self::trainer(self::lookup(), metrics: ['accuracy']);
            $histories[] = $trainer->fit($source, 25, validation: $source)->epochs;
            self::assertSame(1.0, $trainer->evaluate($source)['accuracy']);
            self::assertSame(array_column($rows, 'label'), $trainer->predict($source)->argmax(1)->toArray());
        }
        self::assertCount(1, array_unique($histories, SORT_REGULAR));
    }

    public function testATableOfNamedInputsIsMatchedToTheTrainingSet(): void
    {
        $table = Dataset::fromRows(self::rows(), 'label')
            ->withColumn('label', static fn(array $row) => ['even', 'odd'][$row['label']])
            ->withColumn('note', static fn() => 'not an input');
        $trainer = self::trainer(self::lookup(), metrics: ['accuracy']);
        $trainer->fit($table, 25);
        $odd = Dataset::fromRows([['label' => 'odd', 'user' => 2 ** 24 + 7, 'weight' => 2]], 'label');
        self::assertSame(1.0, $trainer->evaluate($odd)['accuracy']);
        self::assertSame(1.0, $trainer->evaluate(new DataLoader($odd))['accuracy']);
        self::assertSame([1], $trainer->predict($odd->drop('label'))->argmax(1)->toArray());
        self::assertThrows(
            ArgumentException::class,
            'has 1 classes and the model has 2',
            static fn() => self::trainer(self::lookup())->evaluate($odd),
        );
    }

    public function testIdsThatOneMatrixWouldRoundAreRefusedIfTheModelLooksThemUp(): void
    {
        $table = Dataset::fromRows(self::rows(), 'label');
        $small = $table->withColumn('user', static fn(array $row) => $row['user'] - 149);
        foreach ([new NN\Embedding(4, 2), new NN\EmbeddingBag(4, 2)] as $layer) {
            $trainer = self::trainer(new class($layer) extends NN\Module {
                public function __construct(
                    public NN\Module $users,
                ) {}

                public function forward(Tensor $rows): Tensor
                {
                    return ($this->users)($rows[':, 1:']->long()->remainder(4))->reshape([-1, 2]);
                }
            });
            $cases = [
                static fn() => $trainer->fit($table),
                static fn() => $trainer->fit($small, validation: $table),
                static fn() => $trainer->evaluate($table),
                static fn() => $trainer->predict($table->drop('label')->slice(1, 1)),
            ];
            foreach ($cases as $case) {
                self::assertThrows(ArgumentException::class, "past 2^24 in the column 'user'", $case);
            }
            self::assertCount(1, $trainer->fit($small)->epochs);
            self::assertCount(1, $trainer->fit($table->cast(['user' => 'float']))->epochs);
            self::assertCount(150, $trainer->predict($small->withColumn('unused', static fn() => 2 ** 40 + 1)));
        }
        self::assertCount(150, self::trainer(self::network())->predict($table->drop('label')));
    }

    public function testAnOptionalInputIsNotTakenForLabels(): void
    {
        $model = new class extends NN\Module {
            public function __construct(
                public NN\Linear $layer = new NN\Linear(2, 2),
            ) {}

            public function forward(Tensor $x, ?Tensor $mask = null): Tensor
            {
                return ($this->layer)($x->mul($mask ?? 1));
            }
        };
        [$x, $mask, $y] = [Tensor::randn([6, 2]), Tensor::rand([6, 2]), Tensor::randint(2, [6])];
        [$masked, $plain] = [self::trainer($model), self::trainer($model)];
        $expect = static fn(Tensor $outputs, ?Tensor $mask) => self::assertSame(
            $model($x, $mask)->toArray(),
            $outputs->toArray(),
        );
        self::assertThrows(
            ArgumentException::class,
            'may be its labels',
            static fn() => $masked->predict(new TensorDataset($x, $mask)),
        );
        $expect($masked->predict(new TensorDataset(x: $x, mask: $mask)), $mask);
        $expect($plain->predict(new DataLoader(Dataset::fromTensors($x, $y), 6)), null);

        $plain->fit(Dataset::fromTensors($x, $y));
        $expect($plain->predict(new TensorDataset($x, $y)), null);
        $masked->fit(new TensorDataset($x, $mask, $y));
        $plain->fit(new TensorDataset($x, $y));
        $expect($masked->predict(new TensorDataset($x, $mask)), $mask);
        $expect($masked->predict(new TensorDataset($x, $mask, $y)), $mask);
        $expect($plain->predict(new TensorDataset($x, $y)), null);
    }

    public function testAnOptionalParameterGetsItsColumn(): void
    {
        $model = new class extends NN\Module {
            public function __construct(
                public NN\Linear $unused = new NN\Linear(1, 1),
            ) {}

            public function forward(Tensor $a, Tensor $b, ?Tensor $absent = null, ?Tensor $c = null): Tensor
            {
                return $a->add($b)->add($absent ?? 0)->add($c ?? 0);
            }
        };
        self::assertSame(
            [7],
            self::trainer($model)
                ->predict(Dataset::fromRows([['c' => 4, 'a' => 1, 'b' => 2]]))
                ->toArray(),
        );
    }

    public function testALossOfOneArgumentNeedsNoLabels(): void
    {
        $points = Tensor::randn([40, 2]);
        $towardsZero = Dataset::fromTensors($points, Tensor::zeros([40, 2]));
        $expected = self::trainer(self::network(), static fn($outputs, $zeros) => $outputs
            ->sub($zeros)
            ->square()
            ->mean())->fit($towardsZero, 5, 16);
        foreach ([
            Dataset::fromTensors($points),
            $points,
            new TensorDataset($points),
            $points->unbind(),
        ] as $at => $data) {
            $trainer = self::trainer($model = self::network(), static fn(Tensor $outputs) => $outputs
                ->square()
                ->mean());
            $history = $trainer->fit($data, 5, 16, $data, checkpoint: "{$this->dir}/{$at}");
            self::assertSame($expected->column('loss'), $history->column('loss'));
            self::assertEqualsWithDelta($model($points)->square()->mean()->item(), $history->last()['val_loss'], 1e-7);
            foreach ([F::mseLoss(...), new NN\MSELoss(), static fn($outputs, $labels) => $outputs] as $loss) {
                self::assertThrows(
                    ArgumentException::class,
                    'has no labels',
                    static fn() => self::trainer($model, $loss)->fit($data),
                );
            }
        }
    }

    public function testAStreamOfUnknownLengthIsTrainedOn(): void
    {
        $rows = array_map(static fn(int $n) => [[$n / 10, 1.0], $n % 2], range(0, 9));
        $run = static function (mixed $source): array {
            $model = new NN\Linear(2, 2);
            array_map(static fn(Tensor $weights) => $weights->detach()->zero_(), $model->parameters());
            return self::trainer($model)->fit(new DataLoader($source, 4), 2)->epochs;
        };
        self::assertSame($run($rows), $run(static fn() => yield from $rows));
        self::assertThrows(ArgumentException::class, 'has no samples', static fn() => $run(static fn() => []));
    }

    public function testAnInterruptedRunEndsWithTheSameBits(): void
    {
        $rows = array_map(static fn(int $n) => [[$n / 10, 1.0], $n % 2], range(0, 17));
        $mixUp = static function (array $samples): array {
            [$x, $y] = DataLoader::defaultCollate($samples);
            return [$x->lerp($x->flip(0), Tensor::rand([])->div(4)), $y];
        };
        $loaders = [
            new DataLoader(self::noisy(18), 4, shuffle: true, collateFn: $mixUp),
            new DataLoader($rows, 4, sampler: new WeightedRandomSampler(range(1, 18), 20)),
            new DataLoader(self::counted($rows, 18), 4, collateFn: $mixUp),
        ];
        foreach ($loaders as $at => $loader) {
            $run = static function (?string $checkpoint, int $steps = -1) use ($loader): array {
                $model = self::network();
                $loss = static function (Tensor $outputs, Tensor $labels) use (&$steps): Tensor {
                    return Engine::isGradEnabled() && $steps-- === 0
                        ? throw new RuntimeException('killed')
                        : F::crossEntropy($outputs, $labels);
                };
                self::trainer($model, $loss)->fit(
                    $loader,
                    3,
                    checkpoint: $checkpoint,
                    checkpointEvery: $checkpoint === null ? null : 2,
                );
                return self::plain($model->stateDict());
            };
            self::assertThrows(RuntimeException::class, 'killed', fn() => $run("{$this->dir}/{$at}", 7));
            self::assertSame($run(null), $run("{$this->dir}/{$at}"));
        }
    }

    public function testAnotherLoaderDoesNotResume(): void
    {
        $rows = array_map(static fn(int $n) => [[$n / 10, 1.0], $n % 2], range(0, 9));
        $fit = fn(DataLoader $loader) => self::trainer(self::network())->fit($loader, checkpoint: "{$this->dir}/run");
        $fit(new DataLoader($rows, 4, sampler: new WeightedRandomSampler(range(1, 10), 10)));
        $others = [
            'samples' => [[...array_slice($rows, 0, 9), [[0.9, 2.0], 1]], 4, range(1, 10)],
            'batchSize' => [$rows, 5, range(1, 10)],
            'sampler' => [$rows, 4, range(10, 1)],
        ];
        foreach ($others as $cause => [$data, $size, $weights]) {
            $loader = new DataLoader($data, $size, sampler: new WeightedRandomSampler($weights, 10));
            self::assertThrows(FileException::class, $cause, static fn() => $fit($loader));
        }
    }

    public function testACollectionIsReadInItsOwnOrderAndComparedWhole(): void
    {
        $rows = array_map(static fn(int $n) => [[$n / 10, 1.0], $n % 2], range(0, 9));
        $trainer = self::trainer(self::network());
        self::assertSame(
            array_reverse($trainer->predict($rows)->toArray()),
            $trainer->predict(new ArrayObject(array_reverse($rows, preserve_keys: true)))->toArray(),
        );
        $fit = fn(array $rows) => self::trainer(self::network())->fit(
            new ArrayObject($rows),
            batchSize: 4,
            checkpoint: "{$this->dir}/run",
        );
        $fit($rows);
        self::assertThrows(
            FileException::class,
            'samples',
            static fn() => $fit([...array_slice($rows, 0, 9), $rows[0]]),
        );
    }

    public function testBadBatchesAreNamed(): void
    {
        $rows = [[[0.5, 1.0], 0], [[1.5, 1.0], 1]];
        [$trainer, $named] = [self::trainer(self::network()), self::trainer(self::lookup())];
        $cases = [
            'has its own batchSize' => static fn() => $trainer->fit(new DataLoader($rows), batchSize: 2),
            'evaluate: a DataLoader has its own' => static fn() => $trainer->evaluate(new DataLoader($rows), 2),
            'predict: a DataLoader has its own' => static fn() => $trainer->predict(new DataLoader($rows), 2),
            'Pass shuffle: false' => static fn() => $trainer->fit(self::counted($rows, 2)),
            'pass Tensor::from($rows)' => static fn() => $trainer->predict([[0.5, 1.0], [2.0, 3.0]]),
            'lists of numbers' =>
                static fn() => self::trainer(self::network(), static fn($outputs) => $outputs->sum())->fit([
                    [0.5, 1.0],
                    [2.0, 3.0],
                ]),
            'dropLast leaves no batch' => static fn() => $trainer->fit(new DataLoader($rows, 3, dropLast: true)),
            'labels must be a tensor' => static fn() => $trainer->fit([[[0.5, 1.0], 'cat']]),
            'a batch has the inputs [0, 1]' => static fn() => $trainer->fit([[[0.5, 1.0], 3, 1]]),
            "the inputs ['user', 'weight', 'y']" => static fn() => $named->fit([[
                'user' => 1,
                'weight' => 1,
                'y' => 1,
            ]]),
            'but gave fewer' => static fn() => $trainer->fit(new DataLoader(self::counted($rows, 3))),
            'but gave more' => static fn() => $trainer->fit(new DataLoader(self::counted($rows, 1))),
            'make the data Countable' => fn() => $trainer->fit(
                new DataLoader(static fn() => $rows),
                checkpoint: "{$this->dir}/run",
            ),
            'a random sampler' => static fn() => $trainer->predict(
                new DataLoader($rows, sampler: new SubsetRandomSampler([0, 1])),
            ),
        ];
        foreach ($cases as $message => $case) {
            self::assertThrows(ArgumentException::class, $message, $case);
        }
    }

    /** A stream that states its length. */
    private static function counted(array $rows, int $count): iterable
    {
        return new class(new ArrayIterator($rows), $count) extends IteratorIterator implements Countable {
            public function __construct(
                ArrayIterator $rows,
                private int $count,
            ) {
                parent::__construct($rows);
            }

            public function count(): int
            {
                return $this->count;
            }
        };
    }
}
