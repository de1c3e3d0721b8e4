<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

use SplFileInfo;
use Talario\Dataset;
use Talario\Estimators\LinearRegression;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\FileException;
use Talario\Pipeline;
use Talario\Tensor;
use Talario\Transformers\TfidfVectorizer;

/** Workbooks, Parquet and JSON arrays, and saving. */
final class FormatsTest extends FileCase
{
    public function testOneTableIsTheSameInEveryFormat(): void
    {
        $paths = glob(self::TABLES . '/orders*');
        self::assertCount(10, $paths);
        $options = ['label' => 'answer', 'missing' => ['Unknown', -999], 'types' => ['id' => 'string', 'zip' => 'int']];
        foreach ([[], $options] as $own) {
            $expected = self::columns(Dataset::load(self::TABLES . '/orders.csv', ...$own));
            foreach ($paths as $path) {
                self::assertSame($expected, self::columns(Dataset::load($path, ...$own)), $path);
            }
        }
        self::assertSame(['float', 1.25, null, null, 1234.567], $expected['price']);
        self::assertSame(['date', '2024-01-01 10:30:00', '1969-12-31 23:59:59', null, '2025-04-03'], $expected['at']);
    }

    public function testEachTypeOfParquetBecomesCells(): void
    {
        self::assertSame(
            [
                'int8' => ['int', -128, null],
                'uint32' => ['int', 4_294_967_295, 0],
                'uint64' => ['string', '7', '18446744073709551615'],
                'half' => ['float', 0.5, null],
                'float' => ['float', 0.25, null],
                'money' => ['float', -12.34, 0.1],
                'long' => ['float', 1_234_567_890_123_456_789.1, null],
                'whole' => ['int', -5, 10 ** 15],
                'nanos' => ['date', '1969-12-31 23:59:59.999999', '2023-11-14 22:13:20.123456'],
                'zoned' => ['date', '2023-11-14 22:13:20', null],
                'time' => ['string', '10:30:00', '00:00:01.5'],
                'uuid' => ['string', '80000000-0000-0000-0000-00000000000a', null],
                'category' => ['string', 'a', 'b'],
            ],
            self::columns(Dataset::load(self::TABLES . '/types.parquet')),
        );
        $this->assertUnreadable("column 'tags' is a list", file_get_contents(self::TABLES . '/nested.parquet'));
        $this->assertUnreadable("column 'x': row 1 has bytes that are not UTF-8", self::parquet(
            self::page("\1\0\0\0\xff", 1),
            1,
        ));
        $this->assertUnreadable('it is truncated', substr(file_get_contents(self::TABLES . '/types.parquet'), 0, -1));
        $this->assertUnreadable('decompress it first', gzencode(file_get_contents(self::TABLES . '/types.parquet')));
        $unclear = self::parquet(self::page("\10\0\0\0" . '03/01/09', 1), 1);
        self::assertSame(['string', '03/01/09'], $this->read($unclear)['x']);
        self::assertSame(['date', '2009-03-01'], $this->read($unclear, dateFormat: 'm/d/y')['x']);
        self::assertSame(['PAR1' => ['int', 1], 'PAR2' => ['int', 2]], $this->read("PAR1\tPAR2\n1\t2\n"));
    }

    public function testATableIsFoundBelowTitlesAndBetweenEmptyRows(): void
    {
        $rows = [1 => ['Sales'], 2 => ['Printed', ' s="1"><v>45750</v>'], 5 => [null, 'city', null, 'n', 'n']];
        $rows += [
            6 => [null, 'Oslo', null, 1, '><f>D6*2.5</f><v>2.5</v>'],
            7 => [null, ' ', ' s="1"><v></v>'],
            9 => [null, ' Lima ', null, null, 3],
        ];
        $expected = ['city' => ['string', 'Oslo', 'Lima'], 'n' => ['int', 1, null], 'n_2' => ['float', 2.5, 3.0]];
        self::assertSame($expected, $this->read(self::xlsx(['A' => $rows])));

        $words = self::xlsx(['A' => [1 => ['People'], 2 => ['name', 'city'], 3 => ['Al', 'Oslo']]]);
        self::assertSame(['name' => ['string', 'Al'], 'city' => ['string', 'Oslo']], $this->read($words));
        self::assertSame(['string', 'People', 'name', 'Al'], $this->read($words, header: false)[0]);

        $long = [1 => ['n']] + array_fill(2, 150, [1]) + [900_000 => ['A' => 2, 'XFD' => 'far']];
        self::assertSame(
            [[1, 2], [null, 'far']],
            array_map(static fn($cells) => array_slice(
                $cells,
                -2,
            ), array_values($this->read(self::xlsx(['A' => $long])))),
        );
        $totals = [1 => ['city', 'n'], 2 => ['Oslo', 1], 3 => ['Lima', 2], 5 => ['Total', 3]];
        $this->assertUnreadable('row 5 has the totals', self::xlsx(['A' => $totals]));
    }

    public function testATitleMayReachTheLastColumn(): void
    {
        $expected = ['name' => ['string', 'Al', 'Bo'], 'age' => ['int', 3, 4], 'team' => ['string', 'red', 'blue']];
        $rows = [
            1 => ['People', null, 'Draft'],
            3 => ['name', 'age', 'team'],
            4 => ['Al', 3, 'red'],
            5 => ['Bo', 4, 'blue'],
        ];
        self::assertSame($expected, $this->read(self::xlsx(['A' => $rows])));
        self::assertSame($expected, $this->read("People,,Draft\n\nname,age,team\nAl,3,red\nBo,4,blue\n"));

        $unclear = "name,,team\n\nAl,Oslo,red\nBo,Lima,blue\nCy,Rome,green\n";
        $this->assertUnreadable('line 1 may be a title or names', $unclear);
        self::assertSame(['string', 'Al', 'Bo', 'Cy'], $this->read($unclear, header: true)['name']);
    }

    public function testAMergedCellHasItsValueWhereverItIsShown(): void
    {
        $expected = [
            'region' => ['string', 'North', 'North', 'South'],
            'a' => ['int', 1, 3, 4],
            'b' => ['int', 2, 3, null],
        ];
        $text = static fn($place, $text) => "<c r=\"{$place}\" t=\"inlineStr\"><is><t>{$text}</t></is></c>";
        $number = static fn($place, $number) => "<c r=\"{$place}\"><v>{$number}</v></c>";
        // Column D only widens column C.
        $sheet =
            "<worksheet><sheetData><row>{$text('A1', 'region')}{$text('B1', 'a')}{$text('C1', 'b')}</row>"
            . "<row>{$text('A2', 'North')}{$number('B2', 1)}{$number('C2', 2)}</row><row>{$number('B3', 3)}</row>"
            . "<row>{$text('A4', 'South')}{$number('B4', 4)}</row></sheetData><mergeCells><mergeCell ref=\"A2:A3\"/>"
            . '<mergeCell ref="B3:C3"/><mergeCell ref="C2:D2"/><mergeCell ref="A4:C900000"/></mergeCells></worksheet>';
        self::assertSame($expected, $this->read(self::xlsx(['A' => []], ['xl/0.xml' => $sheet])));

        $text = static fn(
            $text,
            $span = '',
        ) => "<cell {$span} office:value-type=\"string\"><text:p>{$text}</text:p></cell>";
        $number = static fn(
            $number,
            $span = '',
        ) => "<cell {$span} office:value-type=\"float\" office:value=\"{$number}\"/>";
        [$down, $across, $covered] = [
            'table:number-rows-spanned="2"',
            'table:number-columns-spanned="2"',
            '<table:covered-table-cell/>',
        ];
        self::assertSame(
            $expected,
            $this->read(self::ods(
                "<row>{$text('region')}{$text('a')}{$text('b')}</row><row>{$text('North', $down)}{$number(1)}{$number(
                    2,
                    $across,
                )}</row>"
                . "<row>{$covered}{$number(3, $across)}{$covered}</row><row>{$text('South')}{$number(4)}</row>",
            )),
        );
    }

    public function testANoteBelowATableIsNotTakenForARow(): void
    {
        $rows = [1 => ['n', 'city'], 2 => [1, 'Oslo'], 3 => [2, 'Lima'], 5 => ['Source: our survey'], 6 => ['Draft']];
        $this->assertUnreadable('cell A5 may be a note below the table', self::xlsx(['A' => $rows]));
        $kept = $this->read(self::xlsx(['A' => $rows]), types: ['n' => 'string']);
        self::assertSame(['string', '1', '2', 'Source: our survey', 'Draft'], $kept['n']);
        self::assertCount(6, $this->read(self::xlsx(['A' => $rows + [7 => ['x', 'Rome']]]))['city']);
    }

    public function testTheDatesOfAWorkbookAreDates(): void
    {
        $cell = static fn($style, $serial) => " s=\"{$style}\"><v>{$serial}</v>";
        $rows = [1 => ['day', 'time', 'took'], 2 => [$cell(1, 45_750.437_499_999_99), $cell(2, 0.4375), $cell(3, 1.5)]];
        $rows += [3 => [$cell(1, 59)], 4 => [$cell(1, 61)], 5 => [$cell(1, -1)], 6 => ['13.04.2025']];
        self::assertSame(
            [
                'day' => ['date', '2025-04-03 10:30:00', '1900-02-28', '1900-03-01', '1899-12-29', '2025-04-13'],
                'time' => ['string', '10:30:00', null, null, null, null],
                'took' => ['string', '36:00:00', null, null, null, null],
            ],
            $this->read(self::xlsx(['A' => $rows])),
        );
        self::assertSame(
            '1904-02-29',
            $this->read(self::xlsx(['A' => $rows], settings: '<workbookPr date1904="1"/>'))['day'][2],
        );
        $this->assertUnreadable("row 7, column 'day': '9000000' is not a date", self::xlsx([
            'A' => $rows + [7 => [$cell(1, 9e6)]],
        ]));

        $row = '<row rows="2"><cell office:date-value="2025-04-03T10:30:00"/><cell office:time-value="PT10H30M00S" columns="2"/>';
        $sheet = self::ods("{$row}<cell columns=\"16000\"/></row><row rows=\"1048000\"><cell columns=\"1024\"/></row>");
        $times = ['string', '10:30:00', '10:30:00'];
        self::assertSame(
            [['date', '2025-04-03 10:30:00', '2025-04-03 10:30:00'], $times, $times],
            $this->read($sheet, header: false),
        );
    }

    public function testAnErrorOrAnUncomputedFormulaIsNamed(): void
    {
        $book = static fn($cell) => self::xlsx([
            'A' => [1 => ['AA' => 'a', 'AB' => 'b'], 2 => ['AA' => 1, 'AB' => $cell]],
        ]);
        $divided = $book(' t="e"><f>1/0</f><v>#DIV/0!</v>');
        $this->assertUnreadable("cell AB2 has the error #DIV/0!; correct it, or pass missing: ['#DIV/0!']", $divided);
        self::assertSame(['float', null], $this->read($divided, missing: ['#DIV/0!'])['b']);
        self::assertSame(['string', '#DIV/0!'], $this->read($divided, types: ['b' => 'string'])['b']);
        self::assertSame(['float', null], $this->read($book(' t="e"><v>#N/A</v>'))['b']);
        self::assertSame(['float', null], $this->read($book(' t="str"><f>""</f><v></v>'))['b']);
        $this->assertUnreadable('cell AB2 has a formula without its result', $book('><f>AA2</f><v></v>'));
        $this->assertUnreadable(
            'cell B1 has a formula without',
            self::ods('<row><cell office:value="1"/><cell table:formula="of:=1"/></row>'),
        );
    }

    public function testOneOfSeveralSheetsMustBeChosen(): void
    {
        $sheet = static fn($number) => [1 => ['n', 'y'], 2 => [$number, 0]];
        $one = ['Empty' => [], 'hidden' => $sheet(1), 'Note' => [1 => ['Read me']], 'March' => $sheet(3)];
        self::assertSame(['int', 3], $this->read(self::xlsx($one))['n']);
        $book = self::xlsx($one + ['April' => $sheet(4)]);
        $this->assertUnreadable("it has the sheets ['March', 'April']; choose one, as with sheet: 'March'", $book);
        self::assertSame([4, 1], [$this->read($book, sheet: 'April')['n'][1], $this->read($book, sheet: 1)['n'][1]]);
        self::assertSame(
            [[4.0]],
            Dataset::fromCsv($this->write('book', $book), 'y', sheet: 'April')->samples()->toArray(),
        );
        $this->assertUnreadable(
            "there is no sheet 'May'; the sheets are ['Empty', 'hidden', 'Note', 'March', 'April']",
            $book,
            sheet: 'May',
        );
        $this->assertUnreadable('the sheet is empty', $book, sheet: 0);
        self::assertThrows(ArgumentException::class, 'it is no workbook', fn() => $this->read("a\n1\n", sheet: 'May'));
        $this->assertUnreadable('it is a zip archive, and no workbook', self::zip(['a.csv' => "a\n1\n"]));

        self::assertStringContainsString('as with --sheet=March', $this->talario(['inspect', "{$this->dir}/book"])[2]);
        self::assertSame(0, $this->talario(['inspect', "{$this->dir}/book", '--sheet=March'])[0]);
    }

    public function testAJsonArrayIsReadAsItsLinesWouldBe(): void
    {
        $json = "\u{feff}// [a]\n [\r\n" . '{"a": "x\\\\", "b": NaN},{"b": 2, "a": "],\"{"}' . ",\r\n]\n";
        self::assertSame(['a' => ['string', 'x\\', '],"{'], 'b' => ['int', null, 2]], $this->read(gzencode($json)));
        foreach ([
            '[{"a": 1}, {"a": [1]}]' => "row 2: the value of 'a' is nested",
            '[{"a": 1}, 2]' => 'row 2: it is not one JSON object',
            '[{"a": 1} {"a": 2}]' => 'row 1: it is not one JSON object',
            '[{"a": 1}, {"a": 2}' => 'row 2: the file ends before its JSON array does',
            "[{\"a\": 1}]\n[{\"a\": 2}]" => 'it goes on after its JSON array',
            '[ ]' => 'it is empty',
        ] as $json => $message) {
            $this->assertUnreadable($message, $json);
        }
    }

    public function testTheFloatsOfAFileAreNotReadWithAModelsDecimalComma(): void
    {
        $train = Dataset::load($this->write('train.csv', "x;y\n1,5;1,5\n2.000,5;2.000,5\n"), 'y');
        (new Pipeline([], new LinearRegression()))->fit($train)->save("{$this->dir}/model");
        foreach (['[{"x": 1.234}]', '{"x": 1.234}', self::xlsx(['A' => [1 => ['x'], 2 => [1.234]]])] as $bytes) {
            [, $output] = $this->talario(['predict', "{$this->dir}/model", $this->write('new', $bytes)]);
            self::assertEqualsWithDelta(1.234, (float) explode(',', $output)[2], 0.01, $output);
        }
    }

    public function testWhatIsSavedLoadsBack(): void
    {
        mt_srand(1);
        $cells = [
            'float' => [0.1, -0.0, 1.0, 1.234, 1e21, 1e-7, 5e-324, PHP_FLOAT_MAX, -INF, 0.1 + 0.2],
            'int' => [0, -5, PHP_INT_MAX, -PHP_INT_MAX, 2024],
            'bool' => [true, false],
            'date' => ['2025-04-03', '1969-12-31', '0001-01-01', '2025-04-03 10:30:00.000001', '9999-12-31 23:59:59'],
            'string' => [
                'Zoë',
                '=1+1',
                "'=1+1",
                "''@a'",
                '-x',
                '+49 30',
                '@a,b',
                'a;b;c',
                'a|b',
                "a\tb",
                "a\nb",
                '"',
                "'a",
            ],
        ];
        $names = ['a', 'b c', '=d', '7', '2024', 'e,"f"', '-1.5'];
        for ($try = 0; $try < 200; $try++) {
            shuffle($names);
            $types = array_map(static fn() => array_rand($cells), array_flip(array_slice($names, 0, mt_rand(1, 4))));
            $cell = static fn($type) => $cells[$type][array_rand($cells[$type])];
            $row = static fn($at) => array_map(static fn($type) => $at > 1 && mt_rand(0, 1)
                ? null
                : $cell($type), $types);
            $data = Dataset::fromRows(array_map($row, range(1, 6)), types: $types)->sort(
                array_keys($types),
                descending: true,
            );
            foreach (['csv', 'parquet'] as $format) {
                $data->save($path = "{$this->dir}/saved.{$format}");
                self::assertSame(
                    self::columns($data),
                    self::columns(Dataset::load($path)),
                    file_get_contents("{$this->dir}/saved.csv"),
                );
            }
        }
    }

    public function testParquetKeepsTextThatLooksLikeSomethingElse(): void
    {
        $rows = [
            ['zip' => '10115', 'word' => 'NA', 'none' => null],
            ['zip' => '-1', 'word' => " a\r\n", 'none' => null],
        ];
        $data = Dataset::fromRows($rows, types: ['zip' => 'string', 'word' => 'string', 'none' => 'date']);
        foreach ([$data->head(0), $data] as $table) {
            $table->save(new SplFileInfo($path = "{$this->dir}/saved.PARQUET"));
            self::assertSame(self::columns($table), self::columns(Dataset::load($path)));
        }
        self::assertSame(['10115', null], Dataset::load($path, missing: ['-1'])->column('zip'));
        self::assertSame([10_115, -1], Dataset::load($path, types: ['zip' => 'int'])->column('zip'));
    }

    public function testNoCellOfASavedCsvIsAFormula(): void
    {
        $texts = ['=1+1', ' @a', "\t=1", '-2+3', '-5', 'a;=1'];
        Dataset::fromRows(array_map(static fn($text) => ['+a' => $text, 'n' => -1], $texts), types: [
            '+a' => 'string',
        ])->save($path = "{$this->dir}/saved.csv");
        $expected = "'+a,n\n'=1+1,-1\n' @a,-1\n\"'\t=1\",-1\n'-2+3,-1\n-5,-1\n\"a;=1\",-1\n";
        self::assertSame($expected, file_get_contents($path));
        self::assertSame([['float', 1.5, 2.0]], $this->read("\"1,5\"\n2\n", delimiter: ','));
        // Another cell has no apostrophe, so this file's are its own.
        self::assertSame(['string', "'@al hi'", '@bo hi'], $this->read("text\n'@al hi'\n@bo hi\n")['text']);
    }

    public function testASaveThatFailsLeavesTheOldFile(): void
    {
        $path = $this->write('old.csv', "a\n1\n");
        $sparse = (new TfidfVectorizer())->fitTransform(Dataset::fromRows([['text' => 'aa bb']]));
        self::assertThrows(DTypeException::class, "column 'text' is sparse", static fn() => $sparse->save($path));
        $data = Dataset::fromTensors(Tensor::ones([1, 1]));
        self::assertThrows(
            ArgumentException::class,
            'must end in .csv or .parquet',
            static fn() => $data->save("{$path}.xlsx"),
        );
        self::assertThrows(FileException::class, 'cannot write', fn() => $data->save("{$this->dir}/none/a.csv"));
        $code = 'pcntl_signal(SIGXFSZ, SIG_IGN); posix_setrlimit(POSIX_RLIMIT_FSIZE, 1000, 1000);
            foreach (["old.csv", "new.parquet"] as $name) try {
                Talario\Dataset::fromTensors(Tensor::randn([9000, 2]))->save(getenv("DIR") . "/{$name}");
            } catch (Talario\Exception\FileException) { echo "refused "; }';
        self::assertSame([0, 'refused refused '], self::script($code, environment: ['DIR' => $this->dir]));
        self::assertSame([['.', '..', 'old.csv'], "a\n1\n"], [scandir($this->dir), file_get_contents($path)]);
    }
}
