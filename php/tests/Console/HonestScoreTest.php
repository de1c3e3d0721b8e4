<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Closure;
use Talario\Dataset;
use Talario\Estimators\HistGradientBoostingRegressor;
use Talario\Pipeline;

/** What `train` finds out by itself: how to split, what the label is, and whether the model is any good. */
final class HonestScoreTest extends ConsoleCase
{
    /** @dataProvider ids */
    public function testALabelOfEachCustomerScoresAsChance(
        string $name,
        Closure $id,
        string $extra = 'x',
        ?Closure $cell = null,
    ): void {
        $cell ??= static fn(int $row): float => self::noise("x{$row}");
        $line = static fn(int $i): string => implode(',', [
            $id($i % 400),
            $cell($i),
            self::noise('y' . ($i % 400)) > 0.5 ? 'yes' : 'no',
        ]);
        $output = $this->train($this->table("{$name},{$extra},y", 1200, $line), 'y', '--force');
        self::assertStringContainsString("by group: each '{$name}' is on one side", $output);
        self::assertSame($extra === 'date', str_contains($output, 'by time'));
        self::assertEqualsWithDelta(0.5, self::score('accuracy', $output), 0.1);
    }

    public static function ids(): array
    {
        $code = static fn(int $at): string => "C{$at}";
        return [
            'a name' => ['customer', $code],
            'numbers' => ['loanID', static fn(int $at): int => 1000 + $at],
            'numbers under any name' => ['kto', static fn(int $at): int => 7 * $at],
            'words under any name' => [
                'wer',
                static fn(int $at): string => strtr("x{$at}", '0123456789', 'abcdefghij'),
            ],
            'a measure that gives the customer away' => ['income', static fn(int $at): float => self::noise("i{$at}")],
            'with a date' => [
                'client',
                $code,
                'date',
                static fn(int $row): string => self::day((int) (500 * self::noise("d{$row}"))),
            ],
            'with a birthday' => [
                'client',
                $code,
                'dob',
                static fn(int $row): string => self::day(-(int) (9000 * self::noise('b' . ($row % 400)))),
            ],
        ];
    }

    public function testAWalkIsScoredOnItsLatestRowsAndSavedOnlyOnRequest(): void
    {
        $walk = [0.0];
        while (count($walk) < 500) {
            $walk[] = end($walk) + self::noise('step' . count($walk)) - 0.5;
        }
        $file = $this->table(
            'when,y',
            500,
            static fn(int $i): string => self::day(($i * 7) % 500) . ',' . $walk[($i * 7) % 500],
        );
        $sorted = Dataset::load("{$this->dir}/{$file}", 'y')->sort('when');
        $honest = (new HistGradientBoostingRegressor())->fit($sorted->head(400))->score($sorted->slice(400));
        foreach ([[], ['--time=when']] as $flags) {
            [$status, $output, $errors] = $this->talario(['train', $file, '--label=y', '-o', 'model', ...$flags]);
            self::assertEqualsWithDelta($honest, self::score('R²', $output), 1e-4);
            self::assertSame([1, ['data.csv']], [$status, $this->names()]);
            self::assertStringContainsString('does not beat the baseline', $errors);
        }
        self::assertStringContainsString('500 rows, which is all', $this->train($file, 'y', '--force'));
        self::assertGreaterThan(0.8, self::score('R²', $this->train($file, 'y', '--no-time')));
    }

    public function testCategoriesAndBirthdaysAreLearnedFromAndSeriesAreForecast(): void
    {
        $line = static fn(int $i): string => implode(',', [
            'T' . ($i % 20),
            $i % 12,
            self::day(-(int) (20_000 * self::noise("b{$i}"))),
            self::noise('t' . ($i % 20)) + (self::noise("e{$i}") / 2),
        ]);
        $output = $this->train($this->table('tariff,category_id,since,y', 600, $line), 'y');
        self::assertStringContainsString('at random', $output);
        self::assertMatchesRegularExpression('/Most important columns.*\n +tariff /', $output);

        $line = static fn(int $i): string => implode(',', [
            $i % 12,
            self::day(7 * intdiv($i, 12)),
            self::noise('s' . ($i % 12)) + (self::noise("e{$i}") / 9),
        ]);
        $file = $this->table('store_id,week,y', 360, $line);
        $output = $this->train($file, 'y', '--estimator=linear');
        self::assertStringContainsString("each 'store_id' is a series", $output);
        self::assertGreaterThan(0.9, self::score('R²', $output));
        self::assertLessThan(0.1, self::score('R²', $this->train($file, 'y', '--groups=store_id', '--force')));
    }

    public function testAnIgnoredColumnStillDecidesTheSplit(): void
    {
        $line = static fn(int $i): string => implode(',', [
            'u' . intdiv($i, 3),
            $i === 4 ? '' : self::day($i),
            $i % 7,
            ($i % 7) + 0.5,
        ]);
        $file = $this->table('user,day,x,y', 90, $line);
        $output = $this->train($file, 'y', '--ignore=user', '--ignore=day');
        self::assertMatchesRegularExpression("/latest rows of 'day'.*each 'user'/s", $output);
        self::assertRow(['user', 'category'], $this->train($file, 'y', '--no-groups'));
        $this->assertFails("none called 'who'", ['train', $file, '--label=y', '-o', 'model', '--groups=who']);
        $this->assertFails('not both', ['train', $file, '--label=y', '-o', 'model', '--time=day', '--no-time'], 2);
    }

    public function testATrendIsFollowedWhateverItsTimeLooksLike(): void
    {
        $times = [
            'date' => self::day(...),
            'year,month' => static fn(int $i): string => (2000 + intdiv($i, 12)) . ',' . (1 + ($i % 12)),
            'quarter' => static fn(int $i): string => (1950 + intdiv($i, 4)) . '-Q' . (1 + ($i % 4)),
            'timestamp' => static fn(int $i): int => 1_600_000_000 + (3600 * $i),
        ];
        foreach ($times as $name => $time) {
            $line = static fn(int $i): string => "{$time($i)},{$i}.5," . ($i + self::noise("e{$i}"));
            $flags = $name === 'timestamp' ? ['--ignore=timestamp'] : [];
            $output = $this->train($this->table("{$name},x,y", 200, $line), 'y', ...$flags);
            self::assertStringContainsString('by time', $output);
            self::assertRow(['estimator', 'Ridge'], $output);
        }
    }

    public function testALinearModelLearnsATrendWithinAYearAndSeasonsAcrossYears(): void
    {
        $trend = static fn(int $i): string => self::day($i) . ',' . ($i + self::noise("e{$i}"));
        $seasons = static fn(int $i): string => (
            self::day(7 * $i) . ',' . (abs((int) substr(self::day(7 * $i), 5, 2) - 6) + 0.5)
        );
        foreach ([$trend, $seasons] as $line) {
            self::assertGreaterThan(0.95, self::score('R²', $this->train(
                $this->table('date,y', 400, $line),
                'y',
                '--estimator=linear',
            )));
        }
    }

    public function testAnIndexWithGapsIsNoFeature(): void
    {
        foreach (['', '__index_level_0__'] as $name) {
            $line = static fn(int $i): string => (3 * $i) . ',' . self::noise("x{$i}") . ($i < 50 ? ',a' : ',b');
            self::assertStringContainsString('looks like an id', $this->train(
                $this->table("{$name},x,y", 100, $line),
                'y',
                '--force',
            ));
        }
    }

    public function testARareClassIsCaughtAndReported(): void
    {
        $line = static fn(int $i): string => (
            self::noise("x{$i}") . ',' . (self::noise("x{$i}") > 0.9 && self::noise("y{$i}") < 0.26 ? 'bad' : 'good')
        );
        $file = $this->table('x,y', 3000, $line);
        $output = $this->train($file, 'y', '--estimator=linear');
        self::assertGreaterThan(0.5, self::score('recall', $output));
        self::assertEqualsWithDelta(0.26, self::score('precision', $output), 0.1);
        self::assertGreaterThan(0.9, self::score('AUC', $output));
        self::assertSame(['good', 'bad'], Pipeline::load("{$this->dir}/model")->predict([['x' => 0.5], ['x' => 0.99]]));
        self::assertSame(0.0, self::score('recall', $this->train($file, 'y', '--estimator=linear', '--threshold=0.5')));
    }

    public function testACountIsAQuantityAndCodesAreClasses(): void
    {
        $cases = [
            ['regression', 'y', static fn(int $i): int => min(16, (int) (-4 * log(self::noise("y{$i}"))))],
            ['regression', 'y', static fn(int $i): int => (int) -log(self::noise("y{$i}"))],
            ['regression', 'units_sold', static fn(int $i): int => $i % 4],
            ['classification', 'label', static fn(int $i): int => $i % 10],
            ['classification', 'topic', static fn(int $i): int => $i % 17],
            ['classification', 'y', static fn(int $i): int => [200, 200, 200, 200, 200, 301, 301, 404, 500][$i % 9]],
        ];
        foreach ($cases as [$task, $name, $label]) {
            $file = $this->table("x,{$name}", 200, static fn(int $i): string => "{$i}.5,{$label($i)}");
            self::assertRow(['task', $task], $this->train($file, $name, '--holdout=0', '--estimator=neighbors'));
        }
    }

    public function testFreeTextBesideOtherColumnsGetsTheEstimatorThatSuitsIt(): void
    {
        $line = static fn(int $i): string => (
            "note number {$i}," . ($i % 20) . ',' . (abs(($i % 20) - 10) < 5 ? 'near' : 'far')
        );
        self::assertRow(
            ['estimator', 'HistGradientBoostingClassifier'],
            $this->train($this->table('text,x,y', 200, $line), 'y'),
        );
        $line = static fn(int $i): string => (
            'word' . ($i % 50) . " number {$i}," . self::noise("x{$i}") . ',' . (($i % 50) < 25 ? 'a' : 'b')
        );
        self::assertRow(['estimator', 'LogisticRegression'], $this->train($this->table('text,x,y', 200, $line), 'y'));
    }

    /** Uniform from 0 to 1, and the same for the same key. */
    private static function noise(string $key): float
    {
        return (1 + hexdec(substr(md5($key), 0, 6))) / ((1 << 24) + 1);
    }

    private static function day(int $number): string
    {
        return gmdate('Y-m-d', 86_400 * (18_000 + $number));
    }

    private static function score(string $name, string $output): float
    {
        self::assertSame(1, preg_match("/^ +{$name} +(-?[\\d.]+)/m", $output, $match), $output);
        return (float) $match[1];
    }
}
