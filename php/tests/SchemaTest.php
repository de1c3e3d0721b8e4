<?php

declare(strict_types=1);

namespace Talario\Tests;

use ArrayIterator;
use DateTimeImmutable;
use Talario\Dataset;
use Talario\Estimators\LinearRegression;
use Talario\Estimators\LogisticRegression;
use Talario\Exception\ArgumentException;
use Talario\ModelStore;
use Talario\Pipeline;
use Talario\Tests\Saved\StoreCase;

/**
 * A fitted model reads its input as it read its training data. A pipeline without steps shows what it reads.
 *
 * @mago-expect lint:kan-defect Each test loops over the ways to give the same input.
 */
final class SchemaTest extends StoreCase
{
    private function csv(string $text): string
    {
        file_put_contents($this->dir, $text);
        return $this->dir;
    }

    /** A file with these cells in the column v, beside one that proves nothing. */
    private function column(array $cells): string
    {
        return $this->csv("v\tn\n" . implode("\t1\n", $cells) . "\t1\n");
    }

    private static function rows(array $cells): array
    {
        return array_map(static fn($cell) => ['v' => $cell], $cells);
    }

    private static function reader(Dataset $training): Pipeline
    {
        return ModelStore::fromString(ModelStore::toString((new Pipeline([]))->fit($training)));
    }

    /**
     * The training cells and their options, then later cells and the values that they stand for.
     *
     * @mago-expect lint:halstead It is a table of cases.
     */
    public static function readings(): array
    {
        $text = ['types' => ['v' => 'string']];
        return [
            'a decimal comma' => [['2.480,75', '7,5'], [], ['3.100', '4.250'], [3100.0, 4250.0]],
            'beside a point that has one reading' => [['7,5'], [], ['3.100', '15000.25'], [3100.0, 15_000.25]],
            'a decimal point' => [['7.5'], [], ['3,100', '2,5'], [3100.0, 2.5]],
            'a mark that was given' => [['7', '8'], ['decimal' => ','], ['3.100'], [3100.0]],
            'the day first' => [['28/02/2023'], [], ['05/06/2024', '06/25/2024'], ['2024-06-05', '2024-06-25']],
            'a format of digits' => [['20230228'], ['dateFormat' => 'Ymd'], ['20240605'], ['2024-06-05']],
            'the century' => [['28.02.23'], ['yearsFrom' => 1925], ['05.06.27'], ['1927-06-05']],
            'percentages' => [['5%', '80%'], [], ['12.5%', '0'], [0.125, 0.0]],
            'fractions for percentages' => [['5%', '80%'], [], ['0.125'], [0.125]],
            'money without its sign' => [['£5.50'], [], ['7', '8.25'], [7.0, 8.25]],
            'a word for missing' => [['1.5', 'x'], ['missing' => ['x']], ['x', 'x'], [null, null]],
            'a number for missing' => [['1.5'], ['missing' => [-1]], ['-1', '2.5', '-1.0'], [null, 2.5, null]],
            'NA as missing' => [['Graz', 'Linz'], [], ['NA', 'AT'], [null, 'AT']],
            'NA as a country' => [['AT', 'NA'], [], ['NA', 'NULL'], ['NA', null]],
            'NA as given text' => [['a', 'NULL'], $text, ['NULL', 'b'], ['NULL', 'b']],
            'truth values as text' => [['a'], [], ['Yes', 'no', 'TRUE'], ['Yes', 'no', 'TRUE']],
            'integers as text' => [['a'], [], ['4020', '+43', '-0'], ['4020', '+43', '-0']],
            'decimals as text' => [
                ['a'],
                [],
                ['3.1', '3.10', '4.0', '5', '.5', '2E3'],
                ['3.1', '3.10', '4.0', '5', '.5', '2E3'],
            ],
            'long decimals as text' => [['a'], [], ['20240.60512', '1.5'], ['20240.60512', '1.5']],
            'placeholders as text' => [['a'], [], ['1', 'none', '?', '2'], ['1', 'none', '?', '2']],
            'dates as text' => [
                ['a'],
                [],
                ['2024-06', '5 June 2024', '2024-06-05'],
                ['2024-06', '5 June 2024', '2024-06-05'],
            ],
            'amounts as text' => [['a'], [], ['$5', '$7.50'], ['$5', '$7.50']],
            'a season as a month' => [['2023-05'], [], ['2011-12'], ['2011-12-01']],
        ];
    }

    /** @dataProvider readings */
    public function testCellsAreReadAsInTraining(array $training, array $options, array $cells, array $values): void
    {
        $model = self::reader(Dataset::load($this->column($training), ...$options)->select('v'));
        $inputs = [
            'rows' => self::rows($cells),
            'fromRows' => Dataset::fromRows(self::rows($cells)),
            'load' => Dataset::load($this->column($cells)),
            'fromCsv' => Dataset::fromCsv($this->dir),
            'loadText' => self::loadText($this->dir),
        ];
        // Whole numbers come as ints or as floats, which are the same to a model.
        $read = static fn($input) => array_map(static fn($value) => is_int($value)
            ? (float) $value
            : $value, $model->transform($input)->column('v'));
        foreach ($inputs as $name => $input) {
            self::assertSame($values, $read($input), $name);
        }
        self::assertSame($values, array_map(static fn($cell) => $read([['v' => $cell]])[0], $cells));
    }

    public function testSpellingsFollowTheirRows(): void
    {
        $model = self::reader(Dataset::fromRows([['v' => 'a']]));
        $cells = ['3.10', '3.1', '+4', '5.00', '6'];
        foreach ([Dataset::load(...), Dataset::fromCsv(...)] as $load) {
            $data = $load($this->csv("v,n\n3.10,0\n3.1,1\n+4,2\n5.00,3\n6,4\n"));
            $padded = $load($this->csv("v,n\n7.250,5\n"));
            $parts = [
                $data->slice(1, 3),
                $data->shuffle(1)->slice(1),
                $data->sort('n', descending: true),
                $data->filter('n', '>', 1),
                $data->slice(2)->concat($padded, $data),
            ];
            foreach ($parts as $part) {
                $expected = array_map(static fn($row) => [...$cells, '7.250'][(int) $row], $part->column('n'));
                self::assertSame($expected, $model->transform($part)->column('v'));
            }
        }
    }

    public function testPaddingAndQuotesAreNoPartOfASpelling(): void
    {
        $data = Dataset::fromCsv($this->csv("v,n\n\"3.10\",0\n 3.1 ,1\n\"4\" ,2\n"));
        self::assertSame(
            ['3.10', '3.1', '4'],
            self::reader(Dataset::fromRows([['v' => 'a']]))
                ->transform($data)
                ->column('v'),
        );
    }

    public function testValuesThatWereNeverTextAreNotReadAgain(): void
    {
        $model = self::reader(Dataset::fromRows(self::rows(['7,5'])));
        $mixed = Dataset::fromRows(self::rows([1.125, '1.125', null]));
        self::assertSame([1.125, 1125.0, 2.125], $model->transform($mixed->fillMissing(['v' => 2.125]))->column('v'));
        $given = Dataset::load($this->column(['1.125']), decimal: '.');
        self::assertSame([1.125], $model->transform($given)->column('v'));
    }

    public function testFormatsSurviveWhatIsDoneToTheTrainingData(): void
    {
        $table = Dataset::load($this->csv("v;w\n7,5;1\n;2\n8,5;3\n"));
        $changed = [
            $table->fillMissing(['v' => 0])->shuffle(1)->split(0.6)[0],
            $table->concat($table)->sort('w')->dropMissing()->materialize(),
            Dataset::fromCsv($this->csv("v;w\n7,5;1\n"))->head(1),
        ];
        foreach ($changed as $training) {
            $read = self::reader($training)->transform([['v' => '3.100', 'w' => '2.000']]);
            self::assertEquals([['v' => 3100, 'w' => 2000]], [...$read->rows()]);
        }
    }

    public function testACastIsRepeatedAtPrediction(): void
    {
        $training = Dataset::load($this->csv("a,b,c\nyes,1.10,Y\nno,2.5,N\n"));
        $model = self::reader($training->cast(['a' => 'string', 'b' => 'string', 'c' => 'int']));
        $rows = [['a' => 'yes', 'b' => '1.10', 'c' => 'Y'], ['a' => 'maybe', 'b' => 'beta', 'c' => 0]];
        self::assertSame([['a' => 'true', 'b' => '1.1', 'c' => 1], $rows[1]], [...$model->transform($rows)->rows()]);
    }

    public function testWhatTrainingDidNotSettleIsRefused(): void
    {
        foreach ([
            [['5', '6'], ['2,750', '2,5'], "row 1, column 'v': '2,750' may have decimals or thousands"],
            [['5', '6'], ['2.750'], 'may have decimals or thousands'],
            [['2023-02-28'], ['28/02/2023', '05/06/2024'], "row 2, column 'v': '05/06/2024' may start with the day"],
            [['28.02.23'], ['05.06.48'], 'may be in 1948 or 2048'],
            [['5%'], ['12'], "'12' has no % sign"],
            [['5', '6'], ['12%'], 'was fitted on numbers without a % sign'],
            [['£5'], ['€6'], 'is in €, and the model was fitted on £'],
        ] as [$training, $cells, $message]) {
            $model = self::reader(Dataset::load($this->column($training))->select('v'));
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => $model->transform(self::rows($cells)),
            );
        }
    }

    public function testALargeFileOfCodesKeepsItsSpellingAndOneOfMeasurementsSaysThatItDidNot(): void
    {
        $model = self::reader(Dataset::fromRows([['v' => 'a']]));
        $codes = array_map(static fn($at) => '3.' . ($at % 120), range(0, 49_999));
        foreach ([Dataset::load(...), Dataset::fromCsv(...)] as $load) {
            self::assertTrue($codes === $model->transform($load($this->column($codes)))->column('v'));
            $data = $load($this->column(array_map(static fn($at) => "{$at}e-2", range(1, 20_000))));
            self::assertThrows(
                ArgumentException::class,
                "types: ['v' => 'string']",
                static fn() => $model->transform($data),
            );
        }
    }

    public function testTensorsOfATableAreRefusedWhereTheirTextWouldMatter(): void
    {
        $tensors = Dataset::load($this->column(['3.100']))->materialize();
        self::assertSame(
            [3.1],
            self::reader(Dataset::fromRows([['v' => '7.5']]))
                ->transform($tensors)
                ->column('v'),
        );
        foreach (['7,5', 'a'] as $cell) {
            $model = self::reader(Dataset::fromRows([['v' => $cell]]));
            self::assertThrows(ArgumentException::class, 'materialized', static fn() => $model->transform($tensors));
        }
    }

    public function testATimeKeepsItsClockAsAnObjectAndAsText(): void
    {
        $time = new DateTimeImmutable('2023-12-31 23:30 America/Lima');
        $rows = self::rows([$time, $time->format('c'), $time->format('r')]);
        $model = self::reader(Dataset::fromRows([['v' => '2023-02-28']]));
        self::assertSame(array_fill(0, 3, '2023-12-31 23:30:00'), $model->transform($rows)->column('v'));
    }

    public function testHeadersMatchAcrossFormsAndAcrossCaseWhereOneFits(): void
    {
        $model = self::reader(Dataset::fromRows([['Größe' => 1, 'id' => 2, 'ID' => 3]]));
        $row = ['Id' => 6, "GRO\u{308}SSE " => 4, 'id' => 5];
        foreach ([[$row], Dataset::fromRows([$row])] as $input) {
            self::assertSame([['Größe' => 4, 'id' => 5, 'ID' => 6]], [...$model->transform($input)->rows()]);
        }
        foreach ([['Größe' => 4, 'Id' => 5], ['größe' => 4, 'GRÖSSE' => 4, 'id' => 5, 'ID' => 6]] as $unclear) {
            self::assertThrows(ArgumentException::class, 'row 1 lacks', static fn() => $model->transform([$unclear]));
        }
    }

    public function testLabelsAreReadAsInTrainingWhenAModelIsScored(): void
    {
        $line = (new Pipeline([], new LinearRegression()))->fit(Dataset::load($this->csv("v;y\n1;0,5\n3;1,5\n"), 'y'));
        self::assertEqualsWithDelta(
            1,
            $line->score(Dataset::load($this->csv("v,y\n2250,1.125\n4250,2.125\n"), 'y')),
            1e-6,
        );
        $versions = Dataset::load($this->csv("v,y\n1,3.10\n9,3.1\n"), 'y', types: ['y' => 'string']);
        self::assertSame(1.0, (new LogisticRegression())->fit($versions)->score(Dataset::fromCsv($this->dir, 'y')));
    }

    public function testResultsHaveTheKeysOfTheirRows(): void
    {
        $model = new Pipeline([], new LogisticRegression());
        $model->fit(Dataset::fromRows([['v' => 1, 'y' => 'low'], ['v' => 9, 'y' => 'high']], 'y'));
        $rows = [40 => ['v' => 9], 'b' => ['v' => 1]];
        self::assertSame([40 => 'high', 'b' => 'low'], $model->predict($rows));
        self::assertSame([40, 'b'], array_keys($model->predictProba(new ArrayIterator($rows))));
        $twice = static function () use ($rows) {
            yield from $rows;
            yield from $rows;
        };
        self::assertSame(['high', 'low', 'high', 'low'], $model->predict($twice()));
    }

    public function testADamagedFormatIsRefusedByName(): void
    {
        $saved = self::reader(Dataset::fromRows([['v' => '7,5']]))->toSaved();
        foreach (["'base'" => ['base' => 16], "decimal cannot be ';'" => ['decimal' => ';']] as $message => $format) {
            $damaged = ['formats' => ['v' => $format]] + $saved;
            self::assertThrows(ArgumentException::class, $message, static fn() => Pipeline::fromSaved($damaged));
        }
    }
}
