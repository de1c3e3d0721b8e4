<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Estimators\KNeighborsRegressor;
use Talario\Estimators\MLPClassifier;
use Talario\Pipeline;

final class TrainTest extends ConsoleCase
{
    public function testPenguinsGiveAPipelineThatPhpLoads(): void
    {
        $output = $this->train(self::PENGUINS, 'species');
        self::assertRow(['task', 'classification'], $output);
        self::assertRow(['sex', 'category, 11 missing'], $output);
        self::assertRow(['held out', '69 rows'], $output);
        self::assertMatchesRegularExpression('/accuracy +(0\.9[5-9]|1\.0)/', $output);
        self::assertMatchesRegularExpression('/baseline +0\.4\d+, by always answering Adelie/', $output);
        $row = ['island' => 'Biscoe', 'bill_length_mm' => 47.5, 'bill_depth_mm' => 14.2, 'flipper_length_mm' => 218];
        $row += ['body_mass_g' => null, 'sex' => null, 'year' => 2008];
        self::assertSame(['Gentoo'], $this->model()->predict([$row]));
    }

    public function testRegressionLeavesOutRowsWithoutALabel(): void
    {
        $output = $this->train(self::PENGUINS, 'body_mass_g', '--estimator=neighbors');
        self::assertStringContainsString('344 rows, of which 2 left out for lack of a label', $output);
        self::assertMatchesRegularExpression('/R² +0\.[89].*\n +RMS error +[23]\d\d\b/', $output);
        self::assertInstanceOf(KNeighborsRegressor::class, $this->model()->estimator());
    }

    public function testTheScoreIsOfRowsThatTheModelHasNotSeen(): void
    {
        $noise = static fn(int $i): string => "token{$i} filler," . ((crc32("row {$i}") % 7) > 3 ? 'a' : 'b');
        $file = $this->table('text,y', 300, $noise);
        self::assertMatchesRegularExpression('/accuracy +0\.[3-6]/', $this->train($file, 'y', '--force'));
        self::assertCount(241, $this->model()->transformers()[0]->vocabulary()['text']);
        self::assertStringNotContainsString('accuracy', $this->train($file, 'y', '--holdout=0'));
        self::assertCount(301, $this->model()->transformers()[0]->vocabulary()['text']);
    }

    public function testFewIntegersAreClassesUnlessTheTaskIsGiven(): void
    {
        $file = $this->table('x,stars', 50, static fn(int $i): string => ($i % 5) . '.5,' . (($i % 5) + 1));
        self::assertRow(['classes', '1, 2, 3, 4, 5'], $this->train($file, 'stars'));
        self::assertRow(
            ['estimator', 'Ridge'],
            $this->train($file, 'stars', '--task=regression', '--estimator=linear'),
        );
        self::assertEqualsWithDelta([3.5], $this->model()->predict([['x' => 3]]), 0.05);
    }

    public function testTheSeedDecidesTheModel(): void
    {
        $file = $this->table('x,y', 30, static fn(int $i): string => "{$i}.5," . ($i > 14 ? 'a' : 'b'));
        $weights = function (string ...$flags) use ($file): string {
            $this->train($file, 'y', '--estimator=mlp', ...$flags);
            return glob("{$this->dir}/model/*.safetensors")[0];
        };
        $first = $weights();
        self::assertSame($first, $weights('--seed=0'));
        self::assertNotSame($first, $weights('--seed=1'));
        self::assertInstanceOf(MLPClassifier::class, $this->model()->estimator());
    }

    public function testEachKindOfColumnGetsItsPreprocessing(): void
    {
        $file = $this->table(
            'n,userId,code,day,at,paid,note,same,blank,junk,y',
            60,
            static fn(int $i): string => implode(',', [
                $i + 1,
                1000 + (7 * $i),
                "K{$i}",
                ($i % 9) === 0 ? '' : '2025-03-' . (10 + ($i % 20)),
                '2025-03-10 ' . (10 + ($i % 7)) . ':00',
                ['yes', 'no', ''][$i % 3],
                (($i % 2) === 0 ? 'really great' : 'truly awful') . " item{$i}",
                'x',
                '',
                $i === 5 ? 'oops' : $i,
                ($i % 2) === 0 ? 'happy' : 'sad',
            ]),
        );
        $output = $this->train($file, 'y', '--ignore=junk');
        foreach (['n', 'userId', 'code'] as $id) {
            self::assertRow([$id, 'left out: it looks like an id'], $output);
        }
        self::assertRow(['at', 'date and time'], $output);
        self::assertRow(['note', 'text, by words'], $output);
        self::assertSame(
            ['day' => 'date', 'at' => 'date', 'paid' => 'bool', 'note' => 'string'],
            $this->model()->schema(),
        );
        $row = ['day' => null, 'at' => null, 'paid' => null];
        $rows = [$row + ['note' => 'awful, truly'], $row + ['note' => 'really great']];
        self::assertSame(['sad', 'happy'], $this->model()->predict($rows));

        self::assertRow(['userId', 'number'], $this->train($file, 'y', '--ignore=junk', '--type=userId=int'));
    }

    public function testNothingThatCouldBeLearnedFromIsLeftOut(): void
    {
        $line = static fn(int $i): string => implode(',', [
            $i + 1,
            'p' . ($i % 199),
            ($i % 3) === 0 ? '1' : '',
            ['yes', 'no', 'yes', ''][$i % 4],
            (5 * (($i % 3) === 0)) + (10 * (($i % 4) === 3)) + ($i / 100),
        ]);
        $output = $this->train(
            $this->table('day,product_id,ticked,paid,y', 300, $line),
            'y',
            '--holdout=0',
            '--no-groups',
            '--estimator=linear',
        );
        self::assertStringNotContainsString('left out', $output);
        $row = ['day' => 101, 'product_id' => 'new', 'ticked' => null, 'paid' => true];
        $rows = [$row, ['ticked' => 1] + $row, ['paid' => null] + $row];
        // Ridge shrinks the effects by a few percent.
        self::assertEqualsWithDelta([1, 6, 11], $this->model()->predict($rows), 0.5);
        self::assertCount(199, $this->model()->transformers()[2]->categories()['product_id']);
    }

    public function testEveryTermIsKeptUnlessALimitIsGiven(): void
    {
        $words = static fn(int $i): string => implode(' ', range(1000 * ($i + 1), (1000 * ($i + 1)) + 999));
        $file = $this->table('text,y', 21, static fn(int $i): string => "see {$words($i)},{$i}.5");
        foreach ([21_001 => [], 50 => ['--max-features=50']] as $terms => $flags) {
            $this->train($file, 'y', '--holdout=0', ...$flags);
            self::assertCount($terms, $this->model()->transformers()[0]->vocabulary()['text']);
        }
    }

    public function testARareClassIsNotLostToTheHoldout(): void
    {
        $file = $this->table('x,y', 40, static fn(int $i): string => "{$i}.5," . ($i < 6 ? "rare{$i}" : 'usual'));
        $this->train($file, 'y', '--holdout=0.5', '--force');
        self::assertCount(7, $this->model()->classes());
    }

    public function testLabelsThatDifferOnlyInCaseAreMergedOnRequest(): void
    {
        $file = $this->table(
            'x,y',
            40,
            static fn(int $i): string => ($i % 4) . ',' . ['Low', 'low', 'high', 'HIGH'][$i % 4],
        );
        $this->assertFails('--class=', ['train', $file, '--label=y', '--output=model']);
        self::assertRow(['classes', 'high, low'], $this->train($file, 'y', '--class=low', '--class=high'));
    }

    public function testTextWithoutSpacesIsReadByCharacters(): void
    {
        $line = static fn(int $i): string => ($i % 2) === 0 ? "这个产品非常好{$i},good" : "这个产品非常差{$i},bad";
        self::assertRow(['text', 'text, by characters'], $this->train($this->table('text,y', 40, $line), 'y'));
        self::assertSame(['bad', 'good'], $this->model()->predict([['text' => '非常差'], ['text' => '非常好']]));
    }

    public function testColumnsWithoutNamesAreTrainedOnAndPredicted(): void
    {
        $file = $this->table('0.5,a,low', 30, static fn(int $i): string => ($i % 2) === 0 ? '9.5,b,high' : '1.5,a,low');
        $this->train($file, '2', '--no-header');
        $rows = $this->predict($file, '--no-header');
        self::assertSame(array_column($rows, 2), array_column($rows, 'prediction'));
        self::assertCount(31, $rows);
    }

    /** @dataProvider unlearnable */
    public function testARefusalNamesItsCauseAndSavesNothing(string $cause, string $csv, string ...$flags): void
    {
        $this->assertFails($cause, ['train', $this->file('data.csv', $csv), '--label=y', '--output=model', ...$flags]);
        self::assertSame(['data.csv'], $this->names());
    }

    public static function unlearnable(): array
    {
        $numbered = implode('', array_map(static fn(int $i): string => "{$i},K{$i}\n", range(1, 30)));
        return [
            ["no column 'y'", "a,b\n1,2\n"],
            ["no column 'z'", "x,y\n1,a\n2,b\n", '--ignore=z'],
            ["no row with a value for the label 'y'", "x,y\n1,\n2,\n"],
            ["the label 'y' never varies", "x,y\n1,a\n2,a\n"],
            ['2 rows are too few to hold out', "x,y\n1,a\n2,b\n"],
            ['no column is left', "x,y\n1,a\n1,b\n"],
            ["column 'x' has -INF", "x,y\n1,a\n-inf,b\n"],
            ["the label 'y' has type string", "x,y\n1,a\n2,b\n", '--task=regression'],
            ['30 different values in 30 rows', "x,y\n{$numbered}"],
        ];
    }

    public function testTheInputIsNotAPlaceForTheModel(): void
    {
        $file = $this->file('data.csv', "x,y\n1,a\n2,b\n");
        $this->assertFails('data.csv is a file', ['train', $file, '--label=y', "--output={$file}", '--holdout=0']);
        self::assertStringEqualsFile("{$this->dir}/{$file}", "x,y\n1,a\n2,b\n");
    }

    private function model(): Pipeline
    {
        return Pipeline::load("{$this->dir}/model");
    }
}
