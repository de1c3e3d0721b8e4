<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use ArrayIterator;
use ArrayObject;
use Talario\Data\BatchSampler;
use Talario\Data\DataLoader;
use Talario\Data\RandomSampler;
use Talario\Data\SequentialSampler;
use Talario\Data\Subset;
use Talario\Data\SubsetRandomSampler;
use Talario\Data\TensorDataset;
use Talario\Data\WeightedRandomSampler;
use Talario\Dataset;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Transformers\TfidfVectorizer;

final class DataLoaderTest extends LoadingCase
{
    public function testEveryKindOfSourceGivesTheSameBatches(): void
    {
        $rows = [[0.5, 7], [1.5, 8], [2.5, 9]];
        $tensors = [Tensor::from([0.5, 1.5, 2.5]), Tensor::from([7, 8, 9])];
        $stream = static fn() => yield from $rows;
        $sources = [
            $rows,
            array_combine(['a', 'b', 'c'], $rows),
            new ArrayObject($rows),
            new ArrayObject(array_combine([4, 0, 9], $rows)),
            new \IteratorIterator(new ArrayIterator($rows)),
            $stream,
            new TensorDataset(...$tensors),
            Dataset::fromTensors(...$tensors),
            new Subset([[0.0, 0], ...array_reverse($rows)], [3, 2, 1]),
        ];
        $batches = [[[0.5, 1.5], [7, 8]], [[2.5], [9]]];
        foreach ($sources as $source) {
            $loader = new DataLoader($source, 2);
            self::assertSame([$batches, $batches], [self::plain($loader), self::plain($loader)]);
            self::assertSame([$batches[0]], self::plain(new DataLoader($source, 2, dropLast: true)));
            self::assertSame([2, 1], self::plain(new DataLoader($source, 2, collateFn: count(...))));
        }
        self::assertSame($batches, self::plain(new DataLoader($stream(), 2)));
        self::assertSame([2, 1], [count(new DataLoader($rows, 2)), count(new DataLoader($rows, 2, dropLast: true))]);
        self::assertSame([[], []], [
            self::plain(new DataLoader([], shuffle: true)),
            self::plain(new DataLoader(static fn() => [])),
        ]);
    }

    public function testCollationKeepsKeysAndDtypes(): void
    {
        $sample = static fn(int $n) => [
            'id' => 2 ** 53 + $n,
            'price' => $n === 0 ? 1 : 1.5,
            'tags' => [$n, 2],
            'user' => (object) ['isNew' => $n === 0, 'name' => "n{$n}", 'note' => null],
            'image' => Tensor::full([1], $n, DType::UInt8),
        ];
        $batch = DataLoader::defaultCollate([$sample(0), array_reverse($sample(1))]);
        self::assertSame(
            [
                'id' => [2 ** 53, 2 ** 53 + 1],
                'price' => [1.0, 1.5],
                'tags' => [[0, 2], [1, 2]],
                'user' => ['isNew' => [true, false], 'name' => ['n0', 'n1'], 'note' => null],
                'image' => [[0], [1]],
            ],
            self::plain($batch),
        );
        self::assertSame(DType::UInt8, $batch['image']->dtype());
    }

    public function testATableGivesAMatrixOrNamedColumns(): void
    {
        $table = Dataset::fromRows([
            ['user' => 2 ** 24 + 1, 'age' => 30, 'spend' => 0.5, 'isNew' => true, 'note' => 'an ox', 'pet' => 'dog'],
            ['user' => 2 ** 24 + 2, 'age' => 40, 'spend' => 1.5, 'isNew' => false, 'note' => 'cow', 'pet' => 'cat'],
        ], 'pet');
        $matrix = [[30.0, 0.5], [40.0, 1.5]];
        self::assertSame([[$matrix, [1, 0]]], self::plain(new DataLoader($table->select(['age', 'spend', 'pet']), 2)));
        self::assertSame(
            [[['user' => [2 ** 24 + 1, 2 ** 24 + 2], 'new' => [true, false], 'x' => $matrix], [1, 0]]],
            self::plain(new DataLoader($table, 2, columns: ['user', 'new' => 'isNew', 'x' => ['age', 'spend']])),
        );
        $notes = static fn(array $rows) => array_column($rows, 'note', 'pet');
        self::assertSame(
            [['dog' => 'an ox', 'cat' => 'cow']],
            self::plain(new DataLoader($table, 2, collateFn: $notes)),
        );
        self::assertThrows(
            ArgumentException::class,
            "the column 'user' has integers past 2^24",
            static fn() => self::plain(new DataLoader($table->drop('note'))),
        );
        $sparse = (new TfidfVectorizer())
            ->fit($table)
            ->transform($table)
            ->drop('user');
        self::assertSame(self::plain($sparse->batches(1)), self::plain(new DataLoader($sparse)));
    }

    public function testSamplers(): void
    {
        $data = range(10, 19);
        $epoch = static fn(DataLoader $loader) => array_merge(...self::plain($loader));
        $shuffled = new DataLoader($data, 4, shuffle: true);
        [$first, $second] = [$epoch($shuffled), $epoch($shuffled)];
        self::assertNotSame($first, $second);
        self::assertEqualsCanonicalizing([$data, $data], [$first, $second]);
        Engine::manualSeed(1);
        self::assertSame($first, $epoch($shuffled));

        $counts = array_count_values(self::plain(new RandomSampler($data, numSamples: 25)));
        self::assertSame([2 => 5, 3 => 5], array_replace([2 => 0, 3 => 0], array_count_values($counts)));
        self::assertLessThan(50, count(array_unique(self::plain(new RandomSampler(range(1, 50), replacement: true)))));
        self::assertEqualsCanonicalizing(
            [11, 15, 17],
            $epoch(new DataLoader($data, sampler: new SubsetRandomSampler([1, 5, 7]))),
        );
        self::assertSame([13, 13, 10], $epoch(new DataLoader($data, 2, sampler: [3, 3, 0])));
        self::assertSame([[19], [10, 12]], self::plain(new DataLoader($data, batchSampler: [[9], [0, 2]])));
        self::assertSame(
            [[0, 1, 2, 3], [4, 5, 6, 7]],
            self::plain(new BatchSampler(new SequentialSampler($data), 4, true)),
        );

        $drawn = array_count_values(self::plain(new WeightedRandomSampler([1, 0, 3], 10_000)));
        self::assertEqualsWithDelta([0 => 2500, 2 => 7500], $drawn, 150);
        self::assertEqualsCanonicalizing(
            [0, 2],
            self::plain(new WeightedRandomSampler([1, 0, 3], 2, replacement: false)),
        );
    }

    public function testRandomSplitDealsEverySampleOnce(): void
    {
        foreach ([[[0.5, 0.25, 0.25], [6, 3, 2]], [[3, 0, 8], [3, 0, 8]]] as [$lengths, $sizes]) {
            $parts = Subset::randomSplit(range(0, 10), $lengths);
            self::assertSame($sizes, array_map(count(...), $parts));
            $dealt = array_merge(...self::plain($parts));
            self::assertNotSame(range(0, 10), $dealt);
            self::assertEqualsCanonicalizing(range(0, 10), $dealt);
        }
    }

    public function testASamplesNoiseDependsOnlyOnTheSeedTheEpochAndItsPlace(): void
    {
        $stream = static function () {
            for ($n = 0; $n < 6; $n++) {
                yield [Tensor::randn([2]), $n];
            }
        };
        foreach ([self::noisy(6), $stream] as $source) {
            $epochs = static function (int $batchSize, int $draws) use ($source): array {
                Engine::manualSeed(3);
                [$loader, $noise] = [new DataLoader($source, $batchSize), []];
                foreach ([0, 1] as $epoch) {
                    foreach ($loader as [$x]) {
                        $noise[$epoch] = [...($noise[$epoch] ?? []), ...$x->toArray()];
                        array_map(static fn() => Tensor::rand([1]), array_fill(0, $draws, 0));
                    }
                }
                return $noise;
            };
            [$first, $second] = $epochs(4, 0);
            self::assertSame([$first, $second], $epochs(1, 0));
            self::assertSame($first, $epochs(2, 3)[0]);
            self::assertCount(12, array_unique([...$first, ...$second], SORT_REGULAR));
        }
    }

    public function testAShardIsReadWithoutTheRestOfItsBatch(): void
    {
        $source = self::noisy(7);
        $loader = new DataLoader($source, 3, shuffle: true);
        $whole = self::plain($loader);
        [$order, $source->read] = [$source->read, []];
        Engine::manualSeed(1);
        $shards = self::plain($loader->batcher()->epoch(1, static fn(int $rows) => $rows > 1 ? [5 => [1, 2]] : []));
        $expected = array_map(static fn(array $all) => array_slice($all, 1), $whole[1]);
        self::assertSame([1 => [3, [5 => [$expected, 2]]], 2 => [1, []]], $shards);
        self::assertSame(array_slice($order, 4, 2), $source->read);
    }

    public function testBadInputIsNamed(): void
    {
        $run = static fn(mixed ...$arguments) => static fn() => self::plain(new DataLoader(...$arguments));
        $once = (static fn() => yield 1)();
        $run($once)();
        $table = Dataset::fromRows([['a' => 1, 'b' => 'x', 'y' => 0], ['a' => null, 'b' => 'z', 'y' => 1]], 'y');
        $cases = [
            'batchSize must be from 1' => $run([1], 0),
            'excludes shuffle' => $run([1], shuffle: true, sampler: [0]),
            'a batchSampler excludes' => $run([1], 2, batchSampler: [[0]]),
            'a stream is read in its own order' => $run(static fn() => [1], shuffle: true),
            'a generator can be read only once' => $run($once),
            'must give an iterable, not int' => $run(static fn() => 1),
            'is not known' => static fn() => count(new DataLoader(static fn() => [1])),
            'asks for sample 2, but there are 2' => $run([1, 2], sampler: [0, 2]),
            'asks for sample -1' => $run([1, 2], batchSampler: [[-1]]),
            "must give ints, not '0'" => $run([1], sampler: ['0']),
            'batch 1 of the batchSampler' => $run([1], batchSampler: [[0], []]),
            '$sample[0] is of size [1] in item 1 of the batch, but of size [2]' => $run([[[1, 2]], [[1]]], 2),
            '$sample is of size [3] in item 1' => $run([Tensor::ones([2]), Tensor::ones([3])], 2),
            '$sample is int64 in item 1' => $run([Tensor::from(1.0), Tensor::from(1)], 2),
            "\$sample['a'] is null in item 1" => $run([['a' => 1], ['a' => null]], 2),
            "the keys ['b'] in item 1" => $run([['a' => 1], ['b' => 1]], 2),
            'the int 16777217, which float32 would round' => $run([[[2 ** 24 + 1, 0.5]]]),
            'of type DateTime; give a collateFn' => $run([new \DateTime()]),
            "'a' is missing in 1 of the rows" => $run($table, columns: ['a']),
            "'b' has type string" => $run($table, columns: ['b']),
            "'y' is the label" => $run($table, columns: ['y']),
            "'c'" => $run($table, columns: ['c']),
            'one number of rows, not [2, 3]' => static fn() => new TensorDataset(Tensor::ones([2]), Tensor::ones([3])),
            'none negative' => static fn() => new WeightedRandomSampler([1, -1], 1),
            'numSamples must be from 1 to 1' => static fn() => new WeightedRandomSampler([1, 0], 2, false),
            'add up to 3' => static fn() => Subset::randomSplit([1, 2, 3], [1, 1]),
        ];
        foreach ($cases as $message => $case) {
            self::assertThrows(TalarioException::class, $message, $case);
        }
    }
}
