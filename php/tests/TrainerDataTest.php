<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\Optim\SGD;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Transformers\TfidfVectorizer;

/** How a trainer reads tables, labels and outputs. */
final class TrainerDataTest extends TestCase
{
    private const PETS = [
        ['purrs' => 1, 'barks' => 0, 'sings' => 0, 'pet' => 'cat'],
        ['purrs' => 0, 'barks' => 1, 'sings' => 0, 'pet' => 'dog'],
        ['purrs' => 0, 'barks' => 0, 'sings' => 1, 'pet' => 'finch'],
    ];

    private static function trainer(NN\Module $model, ?callable $loss = null): Trainer
    {
        $optimizer = new SGD($model->parameters(), lr: 2);
        return new Trainer($model, $optimizer, $loss ?? F::crossEntropy(...), ['accuracy'], progress: false);
    }

    /** It lacks the first class, and has its columns backwards and one more. */
    private static function otherTable(): Dataset
    {
        $rows = array_map(static fn(array $row) => ['id' => 'x'] + array_reverse($row), array_slice(self::PETS, 1));
        return Dataset::fromRows($rows, 'pet');
    }

    public function testOtherTablesAreReadAsTheTrainingSetWas(): void
    {
        $path = sys_get_temp_dir() . '/talario-pets-' . bin2hex(random_bytes(8));
        $table = Dataset::fromRows(self::PETS, 'pet');
        foreach ([[$table, [0, 1, 2]], [$table->materialize(['finch', 'cat', 'dog']), [1, 2, 0]]] as [
            $train,
            $numbers,
        ]) {
            // The second trainer finds the run finished.
            foreach ([self::trainer(new NN\Linear(3, 3)), self::trainer(new NN\Linear(3, 3))] as $trainer) {
                $history = $trainer->fit($train, 10, validation: self::otherTable(), checkpoint: $path);
                self::assertSame(1.0, $history->last()['val_accuracy']);
                self::assertSame(1.0, $trainer->evaluate(self::otherTable())['accuracy']);
                self::assertSame(1.0, $trainer->evaluate(self::otherTable()->drop('id')->materialize())['accuracy']);
                self::assertSame(array_slice($numbers, 1), $trainer->predict(self::otherTable())->argmax(1)->toArray());
            }
            unlink($path);
            $trainer->fit(self::otherTable(), 3);
            self::assertSame($numbers, $trainer->predict($table->samples())->argmax(1)->toArray());
        }
    }

    public function testWhatCannotBeMatchedIsNamed(): void
    {
        [$trainer, $train] = [self::trainer(new NN\Linear(3, 3)), Dataset::fromRows(self::PETS, 'pet')];
        $lacking = self::otherTable()->drop('id');
        self::assertThrows(
            ArgumentException::class,
            'has 2 classes and the model has 3',
            static fn() => $trainer->evaluate($lacking),
        );
        $trainer->fit($train, 10);
        $stranger = Dataset::fromRows([['pet' => 'newt'] + self::PETS[1], ['pet' => null] + self::PETS[2]], 'pet');
        self::assertThrows(TalarioException::class, 'newt', static fn() => $trainer->evaluate($stranger->head(1)));
        self::assertSame([1, 2], $trainer->predict($stranger)->argmax(1)->toArray());
        self::assertThrows(
            ArgumentException::class,
            "'barks'",
            static fn() => $trainer->predict($train->drop('barks')),
        );
        $twins = Dataset::fromRows([...self::PETS, ['pet' => 'Cat'] + self::PETS[0]], 'pet');
        self::assertThrows(
            ArgumentException::class,
            'differ only in case',
            static fn() => self::trainer(new NN\Linear(3, 4))->fit($twins),
        );
    }

    public function testSparseTablesKeepTheNumbersOfTheirClasses(): void
    {
        $rows = [
            ['says' => 'meow', 'pet' => 'cat'],
            ['says' => 'woof', 'pet' => 'dog'],
            ['says' => 'tweet', 'pet' => 'finch'],
        ];
        [$vectorizer, $trainer] = [new TfidfVectorizer(), self::trainer(new NN\Linear(3, 3))];
        $trainer->fit($vectorizer->fitTransform(Dataset::fromRows($rows, 'pet')), 10, batchSize: 1);
        $others = $vectorizer->transform(Dataset::fromRows(array_slice($rows, 1), 'pet'));
        self::assertSame(1.0, $trainer->evaluate($others)['accuracy']);
    }

    public function testTheLossTellsLogitsFromProbabilities(): void
    {
        // As logits, all four mean yes. As probabilities, only the last does.
        $data = Dataset::fromTensors(Tensor::from([0.05, 0.3, 0.45, 0.8]), Tensor::ones([4]));
        $dice = static fn($o, $y) => $o
            ->mul($y)
            ->sum()
            ->mul(2)
            ->add(1)
            ->div($o->sum()->add($y->sum())->add(1))
            ->neg()
            ->add(1);
        $losses = [
            [1.0, F::binaryCrossEntropyWithLogits(...)],
            [1.0, new NN\BCEWithLogitsLoss(posWeight: Tensor::from([9.0]))],
            [1.0, static fn($outputs, $labels) => F::binaryCrossEntropy($outputs->sigmoid(), $labels)->add(3)],
            [0.25, F::binaryCrossEntropy(...)],
            [0.25, static fn($outputs, $labels) => F::binaryCrossEntropy($outputs->clamp(1e-6, 1 - 1e-6), $labels)],
            [0.25, new NN\MSELoss()],
            [0.25, $dice],
        ];
        foreach ($losses as $index => [$expected, $loss]) {
            self::assertSame(
                $expected,
                self::trainer(new NN\PReLU(init: 1), $loss)->evaluate($data, 3)['accuracy'],
                "loss {$index}",
            );
        }
        $silent = self::trainer(new NN\PReLU(init: 1), static fn() => Tensor::zeros([]));
        self::assertThrows(
            ArgumentException::class,
            'logits or probabilities',
            static fn() => $silent->evaluate($data),
        );
    }

    public function testOneOutputTakesOnlyTwoKindsOfLabel(): void
    {
        $accuracy = static fn(float ...$labels) => self::trainer(new NN\PReLU(init: 1), F::mseLoss(...))
            ->evaluate(Dataset::fromTensors(Tensor::from([-0.9, 0.2, 0.9]), Tensor::from($labels)))['accuracy'];
        self::assertSame([1.0, 0.5], [$accuracy(-1, 1, 1), $accuracy(-100, 0, 0)]);
        self::assertThrows(ArgumentException::class, 'the labels go up to 2', static fn() => $accuracy(0, 1, 2));
    }

    public function testTheMeanLossDoesNotDependOnTheBatchSize(): void
    {
        [$outputs, $labels] = [Tensor::randn([7, 3]), Tensor::from([-100, -100, 0, 0, -100, 2, 1])];
        $weighted = new NN\CrossEntropyLoss(Tensor::from([1.0, 5.0, 20.0]));
        $closures = [
            static fn(Tensor $x, Tensor $y) => F::crossEntropy($x, $y, labelSmoothing: 0.1),
            static fn(Tensor $x, Tensor $y) => $weighted($x, $y)->mul(2)->add(1),
            static fn(Tensor $x, Tensor $y) => F::nllLoss($x->logSoftmax(1), $y, $weighted->weight),
            static fn(Tensor $x, Tensor $y) => F::crossEntropy($x, $y, $weighted->weight, reduction: 'none')->mean(),
        ];
        $cases = [
            ...array_map(static fn($closure) => [$closure, $closure($outputs, $labels)], $closures),
            [F::crossEntropy(...), F::crossEntropy($outputs, $labels)],
            [$weighted, $weighted($outputs, $labels)],
            [new NN\NLLLoss(reduction: 'sum'), F::nllLoss($outputs, $labels, reduction: 'sum')->div(7)],
        ];
        foreach ($cases as [$loss, $expected]) {
            foreach ([1, 2, 5] as $size) {
                $measures = self::trainer(new NN\PReLU(init: 1), $loss)
                    ->evaluate(Dataset::fromTensors($outputs, $labels), $size);
                self::assertEqualsWithDelta($expected->item(), $measures['loss'], 1e-5);
            }
        }
    }

    public function testALossThatComparesTheRowsOfABatchIsAveragedByTheirNumber(): void
    {
        $data = Dataset::fromTensors(Tensor::randn([7, 3]), Tensor::from([0, 1, 2, 0, 0, 2, 1]));
        $loss = static fn(Tensor $x, Tensor $y) => F::crossEntropy($x->matmul($x->t()), Tensor::arange(count($y)));
        $sum = 0.0;
        foreach ($data->batches(3) as [$x, $y]) {
            $sum += $loss($x, $y)->item() * count($y);
        }
        $measures = self::trainer(new NN\PReLU(init: 1), $loss)->evaluate($data, 3);
        self::assertEqualsWithDelta($sum / 7, $measures['loss'], 1e-5);
    }
}
