<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Dataset;
use Talario\Estimators\CalibratedClassifier;
use Talario\Estimators\LinearRegression;
use Talario\Estimators\LogisticRegression;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pipeline;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

/** @mago-expect lint:kan-defect Each test loops over its cases. */
final class PredictTest extends ConsoleCase
{
    public function testItAnswersAsThePipelineDoesInPhp(): void
    {
        $data = Dataset::load(self::PENGUINS, 'species');
        $model = (new Pipeline([new SimpleImputer(), new OneHotEncoder()], new LogisticRegression(C: 0.01)))->fit(
            $data,
        );
        $model->save("{$this->dir}/model");
        $rows = $this->predict(self::PENGUINS, '--probabilities');
        self::assertSame($model->predict($data), array_column($rows, 'prediction'));
        $chances = array_map(floatval(...), array_column($rows, 'probability_Chinstrap'));
        self::assertEqualsWithDelta(array_column($model->predictProba($data), 'Chinstrap'), $chances, 1e-6);
    }

    public function testCellsStayAsTheyWereWrittenEvenWhereTheirTypeIsUnclear(): void
    {
        $this->trainThreshold();
        $rows = [
            '007,1.50,03/04/2025,yes,1,"a ""b"", c"',
            "010,9e0,04/03/2025,NO,2,\"two\nlines\"",
            '011,NA,,y,oops,é',
        ];
        $file = $this->file('new.csv', "id,x,day,ok,stray,prediction\n" . implode("\n", $rows));
        self::assertStringStartsWith(
            "id,x,day,ok,stray,prediction,prediction_2\n{$rows[0]},low\n{$rows[1]},high\n{$rows[2]},",
            $this->succeed('predict', 'model', $file),
        );
    }

    public function testTheModelDecidesTheTypesOfItsColumns(): void
    {
        $codes = ['007', '7', 'none', 'yes', 'A1'];
        $this->train(
            $this->table('code,y', 50, static fn(int $i): string => $codes[$i % 5] . ',c' . ($i % 5)),
            'y',
            '--type=code=string',
        );
        foreach (array_slice($codes, 0, 4) as $at => $code) {
            $rows = $this->predict($this->file('one.csv', "code\n{$code}\n"), '--header');
            self::assertSame([['code' => $code, 'prediction' => "c{$at}"]], $rows);
        }
    }

    public function testNaIsACategoryIfTheModelKnowsItAsOne(): void
    {
        $rows = array_map(static fn(string $code): array => ['code' => $code, 'y' => $code], ['NA', 'US', 'US', 'DE']);
        $model = new Pipeline([new SimpleImputer(), new OneHotEncoder()], new LogisticRegression(C: 100));
        $model->fit(Dataset::fromRows($rows, 'y'))->save("{$this->dir}/model");
        $rows = $this->predict($this->file('new.csv', "code\nNA\nNULL\n"), '--header');
        self::assertSame(['NA', 'US'], array_column($rows, 'prediction'));
    }

    public function testAModelWithoutFormatsTellsNaFromItsCategoriesWhateverTheOtherRows(): void
    {
        $this->execute(['cp', '-r', __DIR__ . '/../fixtures/saved-models/console-country-1', 'model']);
        foreach ([
            "NA\nNULL\n" => ['NA', 'US'],
            "NA\nDE\nUS\nnan\n" => ['NA', 'DE', 'US', 'US'],
        ] as $cells => $classes) {
            $rows = $this->predict($this->file('new.csv', "code\n{$cells}"), '--header');
            self::assertSame($classes, array_column($rows, 'prediction'));
        }
    }

    public function testAFileIsReadAsTheTrainingFileWas(): void
    {
        $line = static fn(int $i): string => sprintf(
            '%s;25/%02d/%d;%s;%d',
            number_format(900.5 + (37 * $i), 1, ',', '.'),
            1 + ($i % 12),
            55 + $i,
            $i === 7 ? 'Unknown' : $i % 5,
            900 + (37 * $i),
        );
        $this->train($this->table('price;born;kids;y', 40, $line), 'y', '--years-from=1930', '--missing=Unknown');
        $rows = $this->predict($this->file('new.csv', "PRICE;Born;kids\n1.200;03/04/60;Unknown\n"), '--header');
        $expected = Pipeline::load("{$this->dir}/model")->predict([[
            'price' => 1200,
            'born' => '1960-04-03',
            'kids' => null,
        ]]);
        self::assertSame(['1.200', '03/04/60', 'Unknown'], array_values(array_slice($rows[0], 0, 3)));
        self::assertSame($expected, [(float) $rows[0]['prediction']]);

        $rows = $this->predict(
            $this->file('new.csv', "price;born;kids\n1.200;03/04/60;**\n"),
            '--header',
            '--missing=**',
        );
        self::assertSame(['**', $expected[0]], [$rows[0]['kids'], (float) $rows[0]['prediction']]);
    }

    public function testABareRegressorPredictsWithEveryDigit(): void
    {
        $model = (new LinearRegression())->fit(Dataset::fromRows([
            ['x' => 0, 'y' => 0.0],
            ['x' => 3, 'y' => -1.0],
        ], 'y'));
        ModelStore::save($model, "{$this->dir}/model");
        $file = $this->file('new.csv', "other;x\na;1,5\nb;1\n");
        $rows = $this->predict($file);
        self::assertSame(['1,5', '1'], array_column($rows, 'x'));
        self::assertSame(
            $model->predict([['x' => 1.5], ['x' => 1]]),
            array_map(floatval(...), array_column($rows, 'prediction')),
        );
        $this->assertFails('--probabilities needs a classifier', ['predict', 'model', $file, '--probabilities']);
    }

    public function testTextStaysTextInASpreadsheet(): void
    {
        $rows = [['x' => 0, 'y' => '=low'], ['x' => 9, 'y' => '@high']];
        ModelStore::save((new LogisticRegression())->fit(Dataset::fromRows($rows, 'y')), "{$this->dir}/model");
        $texts = ['=1+1', '+49 30 1234', '-2+3', '@SUM(A1)', '-A1', '-1e5+1', '-'];
        $plain = ['-5', '-0.25', '-1.5e-3', '-1,234.50', '-3%', 'a=b'];
        $lines = array_map(static fn(string $cell): string => "9,\"{$cell}\",a;=1", [...$texts, ...$plain]);
        $file = $this->file('new.csv', "x,=cmd,-1\n" . implode("\n", $lines));
        $rows = $this->predict($file, '--header');
        self::assertSame(['x', "'=cmd", "'-1", 'prediction'], array_keys($rows[0]));
        $marked = array_map(static fn(string $text): string => "'{$text}", $texts);
        self::assertSame([...$marked, ...$plain], array_column($rows, "'=cmd"));
        self::assertStringContainsString(",\"a;=1\",'@high\n", $this->succeed('predict', 'model', $file, '--header'));
    }

    public function testAFileIsReplacedWholeOrNotAtAll(): void
    {
        $this->trainThreshold('--estimator=linear');
        $out = "{$this->dir}/" . $this->file('out.csv', 'old');
        chmod($out, 0o640);
        symlink($out, "{$this->dir}/link.csv");
        $late = $this->table('x', 20_000, static fn(int $i): string => $i === 19_998 ? 'inf' : '1.5', 'late.csv');
        $this->assertFails("row 19999 of column 'x'", ['predict', 'model', $late, '-o', 'out.csv']);
        self::assertStringEqualsFile($out, 'old');

        self::assertSame('', $this->succeed('predict', 'model', $this->file('new.csv', "x\n9\n"), '-o', 'link.csv'));
        self::assertStringEqualsFile($out, "x,prediction\n9,high\n");
        clearstatcache();
        self::assertSame(0o640, fileperms($out) & 0o777);
        self::assertSame(['data.csv', 'late.csv', 'link.csv', 'model', 'new.csv', 'out.csv'], $this->names());
    }

    public function testNoInputIsOverwritten(): void
    {
        $this->trainThreshold();
        $data = "{$this->dir}/data.csv";
        $before = file_get_contents($data);
        symlink($data, "{$this->dir}/soft.csv");
        link($data, "{$this->dir}/hard.csv");
        foreach (['./data.csv', 'soft.csv', 'hard.csv', 'model/talario-model.json'] as $output) {
            $this->assertFails('which is an input', ['predict', 'model', 'data.csv', "--output={$output}"]);
        }
        $this->assertFails('not a regular file', ['predict', 'model', 'data.csv', '--output=model']);
        $this->assertFails('there is no such folder', ['predict', 'model', 'data.csv', '--output=new/../data.csv']);
        self::assertSame(1, $this->talario(['predict', 'model', 'data.csv'], stdout: ['file', $data, 'a'])[0]);
        self::assertStringEqualsFile($data, $before);
    }

    public function testWhatCannotBePredictedIsNamed(): void
    {
        $this->trainThreshold();
        $this->assertFails('lacks: x; it has a, b', ['predict', 'model', $this->file('new.csv', "a,b\n1,2\n")]);
        $this->assertFails("line 3, column 'x': 'ten'", ['predict', 'model', $this->file('new.csv', "x\n1\nten\n2\n")]);
        $this->assertFails("line 3, column 'X': 'ten'", ['predict', 'model', $this->file('new.csv', "X\n1\nten\n2\n")]);
        $this->assertFails('a model is a folder', ['predict', 'data.csv', 'model']);
        $this->assertFails(
            'takes no --query or --column',
            ['predict', 'model', 'data.csv', '--query=a', '--column=x'],
            2,
        );
        $this->assertFails('name one table', ['predict', 'model'], 2);
        ModelStore::save(new LinearRegression(), "{$this->dir}/model");
        $this->assertFails('before it was trained', ['predict', 'model', 'data.csv']);
    }

    public function testAFileThatDoesNotFitIsRefusedByItsColumn(): void
    {
        $line = static fn(int $i): string => implode(',', [
            ['male', 'female'][$i % 2],
            3000 + (9 * $i),
            $i === 7 ? 'x' : '',
            "some words {$i}",
            ($i % 2) + ($i / 20),
        ]);
        $file = $this->table('sex,grams,ticked,note,y', 100, $line);
        $new = fn(string $line, int $rows = 40): string => $this->table(
            'sex,grams,ticked,note',
            $rows,
            static fn(): string => $line,
            'new.csv',
        );
        foreach (['trees', 'linear'] as $estimator) {
            $this->train($file, 'y', "--estimator={$estimator}", '--holdout=0');
            $cases = [
                "column 'sex' has only categories that the model has not seen, such as M, where it knows female, male" => 'M,3100,,words',
                "column 'sex' is empty in every row; column 'grams' is empty" => ',,,words',
                "column 'grams' is from 3.1 to 3.1, and was from 3000 to 3891" => 'male,3.1,,words',
                "column 'note' has no word" => 'male,3100,,andere Sprache',
            ];
            foreach ($cases as $cause => $cells) {
                $this->assertFails($cause, ['predict', 'model', $new($cells), '--header']);
            }
            self::assertCount(40, $this->predict($new('MALE,9000,,words'), '--header'));
        }
        self::assertCount(40, $this->predict($new('M,,,words'), '--header', '--force'));
        self::assertCount(2, $this->predict($new('M,,,words', 2), '--header'));
    }

    public function testAClassifierAroundAPipelineIsSeenThrough(): void
    {
        $pipeline = new Pipeline([
            new SimpleImputer(),
            new StandardScaler(),
            new OneHotEncoder(),
        ], new LogisticRegression());
        $data = Dataset::load(self::PENGUINS, 'species')->select(['species', 'island', 'body_mass_g']);
        ModelStore::save((new CalibratedClassifier($pipeline, cv: 2))->fit($data), "{$this->dir}/model");
        self::assertRow(['OneHotEncoder', 'island'], $this->succeed('inspect', 'model'));
        self::assertCount(344, $this->predict(self::PENGUINS, '--probabilities'));
        $file = $this->table('island,body_mass_g', 5, static fn(int $i): string => "Isle {$i},4000");
        $this->assertFails("column 'island' has only categories", ['predict', 'model', $file]);
    }

    public function testModulesAndTransformersGiveTheirOutputs(): void
    {
        $file = $this->file('new.csv', "a,b,note\n1,2,x\n3,6,y\n");
        $data = Dataset::load("{$this->dir}/{$file}")->drop('note');
        $layer = new Linear(2, 3);
        ModelStore::save($layer, "{$this->dir}/model");
        $rows = $this->predict($file, '--column=a', '--column=b');
        self::assertEqualsWithDelta(
            $layer($data->samples())[1]->toArray(),
            array_map(floatval(...), array_values(array_slice($rows[1], 3))),
            1e-5,
        );
        self::assertSame('prediction_2', array_key_last($rows[1]));
        $this->assertFails('name its inputs with --column', ['predict', 'model', $file, '--column=a']);
        foreach ([new StandardScaler(), new Pipeline([new StandardScaler()])] as $transformer) {
            ModelStore::save($transformer->fit($data), "{$this->dir}/model");
            self::assertSame("a,b,note,a_2,b_2\n1,2,x,-1,-1\n3,6,y,1,1\n", $this->succeed('predict', 'model', $file));
        }
    }

    public function testAHeaderAloneGivesAHeader(): void
    {
        $this->trainThreshold();
        self::assertSame("id,x,prediction\n", $this->succeed('predict', 'model', $this->file('new.csv', "id,x\n")));
    }

    public function testAFileLargerThanTheMemoryLimitIsTrainedOnAndPredicted(): void
    {
        $padding = str_repeat('z', 80);
        $line = static fn(int $i): string => "{$padding}{$i}," . ($i % 10) . (($i % 10) > 4 ? ',high' : ',low');
        $file = $this->table('ref,x,y', 150_000, $line);
        $commands = [
            ['inspect', $file],
            ['train', $file, '--label=y', '-o', 'model'],
            ['predict', 'model', $file, '--probabilities'],
        ];
        foreach ($commands as $arguments) {
            [$status, $output, $errors] = $this->talario($arguments, ['memory_limit=12M']);
            self::assertSame([0, ''], [$status, $errors]);
        }
        self::assertSame([75_000, 75_000], [substr_count($output, ',high,high,'), substr_count($output, ',low,low,')]);
    }
}
