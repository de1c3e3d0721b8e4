<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

use ArrayIterator;
use DateTimeImmutable;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\ModelStore;
use Talario\Pipeline;
use Talario\Tensor;
use Talario\Tests\TestCase;
use Talario\Transformers\DateFeatures;

/** Groups, joins, windows and derived columns. */
final class OperationsTest extends TestCase
{
    private static function of(array $columns): Dataset
    {
        $rows = array_map(static fn(...$cells) => array_combine(
            array_keys($columns),
            $cells,
        ), ...array_values($columns));
        return Dataset::fromRows($rows);
    }

    public function testLargeResultsAreRightAndTheSameOnAnyThreadCount(): void
    {
        $rows = 600_000;
        $column = static fn(Tensor $values, string $name) => Dataset::fromTensors($values)->rename([$name]);
        $ids = Tensor::arange($rows);
        $numbers = $column(Tensor::stack([$ids % 7, ($ids % 50_000) * 1_000_003, $ids], 1), 'few')->rename([
            1 => 'many',
            2 => 'id',
        ]);
        $data = $numbers->join($column(Tensor::stack([$ids->float(), Tensor::randn([$rows])->exp()], 1), 'id'), 'id');
        $work = static function (int $threads) use ($data): array {
            Engine::setThreads($threads);
            $aggregates = [
                'sum' => ['1', 'sum'],
                'std' => ['1', 'std'],
                'median' => ['id', 'median'],
                'ids' => ['id', 'sum'],
                'last' => ['id', 'last'],
            ];
            [$few, $many] = [$data->groupBy('few')->agg($aggregates), $data->groupBy('many')->agg($aggregates)];
            $joined = $data
                ->join($many->slice(0, 40_000), 'many')
                ->groupBy('few')
                ->agg(['sum' => ['std', 'sum'], 'rows' => ['id', 'size']]);
            return array_map(static fn($table) => iterator_to_array($table->rows()), [$few, $many->slice(-2), $joined]);
        };
        try {
            [$few, $many, $joined] = $work(1);
            self::assertSame([$few, $many, $joined], $work(3));
        } finally {
            Engine::setThreads(0);
        }
        self::assertSame([array_sum(range(0, $rows - 1, 7)), 599_998], [$few[0]['ids'], $few[0]['last']]);
        self::assertSame([array_sum(range(49_999, $rows - 1, 50_000)), $rows - 1], [$many[1]['ids'], $many[1]['last']]);
        self::assertSame([299_999.0, 324_999.0], [$few[0]['median'], $many[1]['median']]);
        self::assertSame(480_000, array_sum(array_column($joined, 'rows')));
    }

    public function testSumsKeepTheirPrecision(): void
    {
        $data = self::of([
            'day' => [1, 2, 3, 4, 5],
            'key' => [1, 1, 1, 2, 2],
            'x' => [1e20, 1.0, -1e20, 1e9 + 1, 1e9 + 2],
            'n' => [PHP_INT_MAX, PHP_INT_MAX, -PHP_INT_MAX, -1, -2],
        ]);
        $groups = $data->groupBy('key')->agg(['x' => ['x', 'sum'], 'var' => ['x', 'var'], 'n' => ['n', 'sum']]);
        self::assertSame([1.0, 0.5, [PHP_INT_MAX, -3]], [
            $groups->column('x')[0],
            $groups->column('var')[1],
            $groups->column('n'),
        ]);
        self::assertSame(1e9 + 1, $data->rolling('x', 1, 'sum', 'day')->column('x_sum1')[4]);
        $overflow = static fn() => $data
            ->head(2)
            ->groupBy('key')
            ->agg(['n' => ['n', 'sum']]);
        self::assertThrows(ArgumentException::class, "a sum of column 'n' is past 64 bits", $overflow);
    }

    public function testKeysMatchAcrossNamesNumberTypesAndUnicodeForms(): void
    {
        $orders = self::of(['city' => ['Lima', "Zu\u{308}rich", 'Zürich', 'Oslo'], 'n' => [9, 1, 1, 2]])->slice(1);
        $cities = self::of(['name' => ['Rome', 'Oslo', 'Zürich'], 'n' => [1.0, 2.5, 1.0], 'size' => [3, 1, 2]]);
        $joined = $orders->withLabel('n')->join($cities, new ArrayIterator(['city' => 'name', 'n']), 'left');
        self::assertSame([[2, 2, null], [1, 1, 2], 'n'], [
            $joined->column('size'),
            $joined->column('n'),
            $joined->label(),
        ]);
        self::assertSame(
            [2, 1],
            $orders
                ->groupBy('city')
                ->agg(['rows' => ['n', 'size']])
                ->column('rows'),
        );
        self::assertSame([0, 0, 3], array_map(count(...), [
            $orders
                ->head(0)
                ->groupBy('city')
                ->agg(['n' => ['n', 'median']]),
            $orders->head(0)->lag('n', 1, 'n')->rolling('n', 2, 'median', 'n'),
            $orders->head(0)->join($cities, 'n', 'full'),
        ]));
    }

    public function testAKeyMayHaveANumberForItsName(): void
    {
        $data = Dataset::fromTensors(Tensor::from([[1, 2], [2, 3]]));
        self::assertSame([[1], [1, 2]], [
            $data->join($data, [1 => 0])->column('0'),
            $data->join($data, [0])->column('0'),
        ]);
    }

    public function testAJoinKeepsTheGroupsThatRowsAreSplitBy(): void
    {
        $data = self::of(['who' => [1, 2, 1, 2, 3], 'key' => [1, 1, 1, 1, 2]])->splitBy(groups: 'who');
        $other = self::of(['key' => [1, 1], 'x' => [5, 6]]);
        [$train, $test] = $data->join($other, 'key')->split(0.5, seed: 1);
        self::assertSame([4, 1, 1], [count($train), count($train->distinct('who')), count($test->distinct('who'))]);
        self::assertThrows(
            ArgumentException::class,
            'join before you split',
            static fn() => $data->join($other, 'key', 'full'),
        );
    }

    public function testATimeMayHaveSeveralColumns(): void
    {
        $data = self::of(['year' => [2025, 2024, 2024], 'month' => [1, 12, 2], 'y' => [3, 2, 1]]);
        self::assertSame([2, 1, null], $data->lag('y', 1, ['year', 'month'])->column('y_lag1'));
    }

    public function testMistakesAreNamed(): void
    {
        $data = self::of(['zip' => ['01067'], 'n' => [1], 'n_right' => [2]]);
        foreach ([
            "column 'zip' has type string in one table and int" => static fn() => $data->join($data, ['zip' => 'n']),
            "both tables have 'n', and 'n_right' is taken" => static fn() => $data->join($data, 'zip'),
            'how must be one of inner, left' => static fn() => $data->join($data, 'zip', 'outer'),
            'at least one column must be the key' => static fn() => $data->join($data, [], suffix: '2'),
            "there is no column 'town'" => static fn() => $data->groupBy('town')->agg([]),
            "max, first, last, not 'avg'" => static fn() => $data->groupBy('zip')->agg(['a' => ['n', 'avg']]),
            "'n' must be a column and an aggregate" => static fn() => $data->groupBy('zip')->agg(['n' => 'sum']),
            'give each aggregate a name' => static fn() => $data->groupBy('zip')->agg([['n', 'sum']]),
            'a lag must be from 1' => static fn() => $data->lag('n', [1, -1], 'n'),
            "a column 'n_lag1' already" => static fn() => $data->lag('n', 1, 'n')->lag('n', 1, 'n', 'zip'),
            'minPeriods must be from 1 to 2' => static fn() => $data->rolling('n', 2, 'sum', 'n', minPeriods: 3),
            "in row 1, in column 'x', a cell must be" => static fn() => $data->withColumn('x', static fn($row) => $row),
        ] as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
        self::assertThrows(
            ShapeException::class,
            "'x' has 2 rows, and not 1",
            static fn() => $data->withColumn('x', [1, 2]),
        );
        self::assertThrows(
            DTypeException::class,
            'a time must be a date or a number',
            static fn() => $data->lag('n', 1, 'zip'),
        );
        self::assertThrows(
            DTypeException::class,
            'its mean needs numbers',
            static fn() => $data->rolling('zip', 1, 'mean', 'n'),
        );
    }

    public function testAJoinThatWouldNotFitIsRefusedBeforeItStarts(): void
    {
        $code = '$start = peakKilobytes(); foreach ([3000, 100_000] as $rows) {
            $same = Talario\Dataset::fromTensors(Tensor::zeros([$rows, 2]));
            try { $same->join($same, "0"); } catch (Talario\Exception\MemoryException $error) { echo $error->getMessage(), "\n"; }
        } echo (peakKilobytes() - $start) >> 10;';
        [$status, $output] = self::script($code, ['-d', 'talario.memory_limit=200M']);
        $pattern = '/^join: it would have 9000000 rows: out of memory.*\njoin: its 10000000000 rows are past.*\n[12]?\d$/';
        self::assertSame([0, 1], [$status, preg_match($pattern, $output)], $output);
    }

    public function testADerivedColumnHasTheValuesThatWereGiven(): void
    {
        $data = self::of(['price' => [5, null, 9], 'day' => ['2025-01-02', null, '2025-03-04 05:06:07']])->withLabel(
            'price',
        );
        foreach ([
            [
                'float',
                [2.5, null, 4.0],
                static fn($row) => $row['price'] === null
                    ? null
                    : intdiv($row['price'], 2) + ($row['price'] === 5 ? 0.5 : 0),
            ],
            ['date', $data->column('day'), static fn($row) => $row['day']],
            ['date', [null, '2025-01-02', null], [null, new DateTimeImmutable('2025-01-02'), null]],
            ['string', ['12', 'NA', ' yes'], new ArrayIterator(['12', 'NA', ' yes'])],
            ['bool', [true, null, false], [true, null, false]],
        ] as [$type, $cells, $values]) {
            $derived = $data->withColumn('price', $values);
            self::assertSame([['price' => $type, 'day' => 'date'], $cells], [
                $derived->schema(),
                $derived->column('price'),
            ]);
        }
        self::assertSame([1.5, 2.0, null], $data->withColumn('7', ['1.5', '2', ''], 'float')->column('7'));
        self::assertSame([0, 'price'], [
            count($data->head(0)->withColumn('x', [])),
            $data->withColumn('x', [1, 2, 3])->label(),
        ]);
    }

    public function testSeasonalPartsLetALinearModelLearnASeason(): void
    {
        $season = [5, 1, 2, 7, 9, 3, 3, 8, 2, 1, 6, 9];
        $row = static fn($at) => [
            'day' => sprintf('%d-%02d-01', 2015 + intdiv($at, 12), ($at % 12) + 1),
            'sales' => $season[$at % 12],
        ];
        $data = Dataset::fromRows(array_map($row, range(0, 95)), label: 'sales');
        $score = static function (DateFeatures $features) use ($data): float {
            $model = (new Pipeline([$features], new Ridge(0.01)))->fit($data->head(72));
            return ModelStore::fromString(ModelStore::toString($model))->score($data->slice(72));
        };
        self::assertLessThan(0.2, $score(new DateFeatures()));
        self::assertGreaterThan(0.999, $score(new DateFeatures(oneHot: ['month'])));

        $features = new DateFeatures(parts: [], oneHot: ['quarter'], cyclical: ['hour', 'day']);
        [$first, $missing] = iterator_to_array(
            $features
                ->fitTransform(self::of(['t' => ['2023-02-15 06:00', null], 'n' => [1, 2]]))
                ->drop('n')
                ->rows(),
        );
        $expected = ['t_quarter_1' => 1, 't_quarter_2' => 0, 't_quarter_3' => 0, 't_quarter_4' => 0];
        $expected += ['t_hour_sin' => 1, 't_hour_cos' => 0, 't_day_sin' => 0, 't_day_cos' => -1];
        self::assertEqualsWithDelta($expected, $first, 1e-15);
        self::assertSame(array_fill_keys(array_keys($expected), null), $missing);
        self::assertThrows(
            ArgumentException::class,
            "second, not 'year'",
            static fn() => (new DateFeatures(oneHot: ['year']))->fitTransform($data),
        );
    }
}
