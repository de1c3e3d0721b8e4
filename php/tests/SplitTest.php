<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\ModuleClassifier;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Data\Splitter;
use Talario\ModelSelection;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Pipeline;
use Talario\Tensor;
use Talario\Tests\Saved\Decisions;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\OrdinalEncoder;

/**
 * Splits by group and by time.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class SplitTest extends TestCase
{
    public function testUnshuffledGroupFoldsAreScikitLearns(): void
    {
        foreach (Decisions::recorded('groupFolds') as $case) {
            $data = Decisions::table([
                'row' => array_keys($case['groups']),
                'g' => $case['groups'],
                'y' => $case['labels'],
            ], 'y');
            foreach (['plain' => false, 'stratified' => true] as $kind => $stratify) {
                foreach ($data->folds($case['folds'], stratify: $stratify, shuffle: false, groups: 'g') as $fold => [
                    ,
                    $test,
                ]) {
                    self::assertSame(array_keys($case[$kind], $fold, true), $test->column('row'));
                }
            }
        }
    }

    public function testTimeFoldsAreScikitLearnsOverTheDifferentTimes(): void
    {
        foreach (Decisions::recorded('timeFolds') as [$times, $folds, $gap, $expected]) {
            $data = Decisions::table(['t' => [...range(0, $times - 1), ...range(0, $times - 1)]])->shuffle();
            $describe = static fn(array $pair): array => [
                count($pair[0]) / 2,
                $pair[1]->column('t')[0],
                count($pair[1]) / 2,
            ];
            self::assertSame($expected, array_map($describe, [...$data->timeFolds('t', $folds, $gap)]));
        }
    }

    public function testNoSplitSharesAGroupOrTestsOnThePast(): void
    {
        for ($seed = 0; $seed < 12; $seed++) {
            $data = self::visits($seed);
            foreach ([['who', null], [null, 'day'], ['who', 'day']] as [$groups, $time]) {
                $keyed = $data->splitBy($groups, $time);
                $pairs = [
                    $data->split(0.7, $seed, groups: $groups, time: $time),
                    $keyed->split(0.5, $seed, stratify: $time === null)[0]->split(0.6, shuffle: false),
                    ...$keyed->folds(2, $seed, stratify: $time === null),
                    array_map($data->take(...), Splitter::validation($keyed, 0.3)),
                ];
                foreach ($pairs as [$train, $test]) {
                    $groups === null
                        || self::assertSame([], array_intersect($train->distinct('who'), $test->distinct('who')));
                    $time === null || self::assertLessThan(min($test->column('day')), max($train->column('day')));
                    self::assertSame([], array_intersect($train->column('row'), $test->column('row')));
                }
                if ($groups === null || $time === null) {
                    self::assertSame(count($data), count($pairs[0][0]) + count($pairs[0][1]));
                    $largest = max(array_count_values(array_filter($data->column($groups ?? $time))));
                    self::assertEqualsWithDelta(0.7 * count($data), count($pairs[0][0]), $largest / 2);
                }
            }
        }
    }

    public function testARareClassReachesBothSidesOfAStratifiedSplitByGroup(): void
    {
        $groups = array_map(static fn(int $row): int => intdiv($row, 4), range(0, 399));
        $data = Decisions::table(['g' => $groups, 'y' => array_map(static fn(int $g): bool => $g < 5, $groups)], 'y');
        for ($seed = 0; $seed < 10; $seed++) {
            [, $test] = $data->split(0.8, $seed, stratify: true, groups: 'g');
            self::assertSame([80, 4], [count($test), count($test->filter('y'))]);
        }
    }

    public function testTheKeysFollowTheirRowsAndOutlastTheirColumns(): void
    {
        $whole = self::visits(1)->dropMissing();
        $data = $whole->splitBy('who')->drop('who')->filter('row', '>', 9)->sort('y')->shuffle()->slice(5);
        $data = $data
            ->filter(static fn(array $row): bool => $row['row'] !== 20)
            ->rename(['y' => 'z'])
            ->withLabel('z');
        $data = $data->concat($data->head(30))->dropMissing()->drop('day')->materialize();
        $who = array_combine($whole->column('row'), $whole->column('who'));
        $people = static fn(Dataset $part): array => array_map(
            static fn(float $row) => $who[(int) $row],
            $part->column('row'),
        );
        self::assertSame([], array_intersect(...array_map($people, $data->split(0.5))));
        self::assertNotSame([], array_intersect(...array_map($people, $data->splitBy()->split(0.5))));

        [$train, $test] = $whole->splitBy('who')->concat($whole)->split(0.5);
        self::assertSame([], array_intersect($train->distinct('who'), $test->distinct('who')));
    }

    public function testTensorsAreGroupedByATensor(): void
    {
        $groups = Tensor::arange(60)->remainder(6);
        [$train, $test] = Dataset::fromTensors(Tensor::randn([60, 2, 2]), $groups)->split(0.5, groups: $groups);
        self::assertSame([3, 3], [count($train->distinct('label')), count($test->distinct('label'))]);
    }

    public function testALabelThatOnlyTheCustomerExplainsScoresAsChance(): void
    {
        $model = new Pipeline([new OneHotEncoder()], new KNeighborsClassifier(1));
        $mean = static fn(array $scores): float => array_sum($scores) / count($scores);
        self::assertGreaterThan(0.95, $mean(ModelSelection::crossValScore($model, self::customers())));
        self::assertEqualsWithDelta(
            0.5,
            $mean(ModelSelection::crossValScore($model, self::customers(), groups: 'who')),
            0.12,
        );
    }

    public function testEarlyStoppingInAPipelineHoldsOutWholeGroups(): void
    {
        $spy = new class([new Linear(1, 2)]) extends Module {
            public static array $seen;

            public function __construct(
                public array $layers,
            ) {}

            public function forward(Tensor $rows): Tensor
            {
                self::$seen[(int) $this->training()][] = $rows->flatten()->toArray();
                return $this->layers[0]($rows);
            }
        };
        $shared = static function (Dataset $data) use ($spy): array {
            $spy::$seen = [];
            (new Pipeline([new OrdinalEncoder()], new ModuleClassifier($spy, maxIter: 1)))->fit($data);
            return array_intersect(array_merge(...$spy::$seen[0]), array_merge(...$spy::$seen[1]));
        };
        self::assertNotSame([], $shared(self::customers()));
        self::assertSame([], $shared(self::customers()->split(0.9, groups: 'who')[0]));
    }

    public function testEarlyStoppingKeepsEveryClassAndNeedsTwoGroups(): void
    {
        $data = Decisions::table(['t' => range(0, 19), 'g' => array_fill(0, 20, 'one')]);
        $lists = static fn(array $parts): array => [$parts[0]->sort()[0]->toArray(), $parts[1]->toArray()];
        self::assertSame([range(0, 19), []], $lists(Splitter::validation($data->splitBy('g'), 0.2)));
        self::assertSame(
            [[...range(0, 15), 18], [16, 17, 19]],
            $lists(Splitter::validation($data->splitBy(time: 't'), 0.2, Tensor::arange(20)->eq(18)->long())),
        );
    }

    public function testWhatCannotBeSplitIsNamed(): void
    {
        $data = Decisions::table([
            'g' => ['a', 'a', 'b', 'b'],
            't' => [1, 2, 1, 2],
            'gaps' => [1, null, 2, 3],
            'same' => [1, 1, 1, 1],
        ], 'same');
        $cases = [
            "there is no column 'who'" => static fn() => $data->split(0.5, groups: 'who'),
            "the columns are ['g', 't', 'gaps', 'same']" => static fn() => $data->splitBy('g')->sort('who'),
            "'g' has type string" => static fn() => $data->timeFolds('g', 2),
            "the time 'gaps' is missing in 1 of the rows" => static fn() => $data->split(0.5, time: 'gaps'),
            '3 folds need as many groups, and there are 2' => static fn() => $data->folds(3, groups: 'g'),
            'needs 2 groups or more' => static fn() => $data->split(0.5, groups: 'same'),
            'needs 2 different times' => static fn() => $data->split(0.5, time: 'same'),
            'more than 2 different times, and there are 2' => static fn() => $data->timeFolds('t', 2),
            'a gap of 1 leaves none' => static fn() => $data->dropMissing()->timeFolds('gaps', 2, gap: 1),
            'cannot be stratified' => static fn() => $data->split(0.5, stratify: true, time: 't'),
            'call splitBy() alike' => static fn() => $data->splitBy('g')->drop('g')->concat($data->drop('g')),
            'cv has the folds already' => static fn() => ModelSelection::crossValScore(
                new KNeighborsClassifier(),
                $data,
                [],
                groups: 'g',
            ),
        ];
        foreach ($cases as $message => $action) {
            self::assertThrows(ArgumentException::class, $message, $action);
        }
        self::assertThrows(
            ShapeException::class,
            'shape [4], not [3]',
            static fn() => $data->splitBy(Tensor::arange(3)),
        );
    }

    /** Groups of unequal sizes, some rows without one, and days that repeat. */
    private static function visits(int $seed): Dataset
    {
        mt_srand($seed);
        $row = static fn(int $row): array => [
            'row' => $row,
            'who' => mt_rand(0, 20) === 0 ? null : 'c' . intdiv(mt_rand(0, 99) ** 2, 70),
            'day' => gmdate('Y-m-d', 86_400 * mt_rand(20_000, 20_040)),
            'y' => mt_rand(0, 2),
        ];
        return Dataset::fromRows(array_map($row, range(0, 399)), 'y');
    }

    private static function customers(): Dataset
    {
        $row = static fn(int $row): array => [
            'who' => 'c' . ($row % 80),
            'y' => (crc32(md5('c' . ($row % 80))) % 2) === 0,
        ];
        return Dataset::fromRows(array_map($row, range(0, 479)), 'y');
    }
}
