<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Exception\ArgumentException;
use Talario\Metrics;
use Talario\Tests\Saved\Decisions;

/** Curves, the Brier score, and the metrics of a ranking. */
final class CurvesTest extends TestCase
{
    public function testTheyAreScikitLearns(): void
    {
        foreach (Decisions::recorded('metrics') as [
            'actual' => $actual,
            'predicted' => $predicted,
            'checks' => $checks,
        ]) {
            foreach ($checks as [$method, $options, $expected]) {
                $result = Metrics::$method($actual, $predicted, ...$options);
                $method === 'rocCurve' && array_unshift($expected[2], INF);
                $numbers = is_object($result) ? array_values(get_object_vars($result)) : $result;
                self::assertEqualsWithDelta($expected, $numbers, 1e-12, $method . json_encode($options));
            }
        }
    }

    public function testProbabilitiesByClassGiveWhatOneClassesDo(): void
    {
        [$actual, $bad] = [
            ['bad', 'good', 'good', 'bad', 'good'],
            [0.9,   0.4,    0.1,    0.3,   0.3],
        ];
        $byClass = array_map(static fn(float $chance): array => ['bad' => $chance, 'good' => 1 - $chance], $bad);
        foreach (['rocCurve', 'precisionRecallCurve', 'calibrationCurve', 'brierScoreLoss'] as $method) {
            self::assertEqualsWithDelta(
                Metrics::$method($actual, $bad, 'bad'),
                Metrics::$method($actual, $byClass, 'bad'),
                1e-15,
            );
        }
        self::assertEqualsWithDelta(0.152, Metrics::brierScoreLoss($actual, $byClass), 1e-15);
        self::assertEqualsWithDelta(0.05, Metrics::brierScoreLoss([0, 0], [0.1, 0.3]), 1e-15);
    }

    public function testRecallAtKSharesATieAndTakesQueriesOfAnyLength(): void
    {
        self::assertSame(0.5, Metrics::recallAtK([true, false, true, false], [0.9, 0.8, 0.7, 0.1], 2));
        self::assertSame(0.5, Metrics::recallAtK([0, 3, 0, 0], [1, 1, 1, 1], 2));
        self::assertSame(0.5, Metrics::recallAtK(
            [['a' => 1, 'b' => 0], [0, 0, 0]],
            [['a' => 2, 'b' => 1], [1, 2, 3]],
            1,
        ));
    }

    public function testAPictureHasTheCurveAndKeepsItsTitleAsText(): void
    {
        [$actual, $chances] = [[0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]];
        $svg = Metrics::rocCurve($actual, $chances)->toSvg("R&D <b>\0");
        self::assertStringContainsString("<title>R&amp;D &lt;b&gt;\u{FFFD}</title>", $svg);
        self::assertStringContainsString('points="56,356 56,196 216,196 216,36 376,36"', $svg);
        self::assertStringContainsString(
            'points="376,196 376,143 216,143 216,196 216,36 56,36"',
            Metrics::precisionRecallCurve($actual, $chances)->toSvg(),
        );
        self::assertStringContainsString(
            'points="147,249 312,36"',
            Metrics::calibrationCurve($actual, $chances, nBins: 2)->toSvg(),
        );

        $many = array_map(static fn(int $row): int => crc32("{$row}") % 2, range(1, 20_000));
        self::assertLessThan(20_000, strlen(Metrics::rocCurve($many, range(1, 20_000))->toSvg()));
    }

    public function testMistakesAreNamed(): void
    {
        $cases = [
            'only the class [1]' => static fn() => Metrics::rocCurve([1, 1], [0.2, 0.3]),
            'with posLabel' => static fn() => Metrics::precisionRecallCurve(['a', 'b'], [0.2, 0.3]),
            'name one with posLabel' => static fn() => Metrics::rocCurve([0, 1, 2], array_fill(0, 3, [0.2, 0.3, 0.5])),
            'predicted[1] is 1.5' => static fn() => Metrics::calibrationCurve([0, 1], [0.2, 1.5]),
            'predicted[0] is -1' => static fn() => Metrics::brierScoreLoss([0, 1], [-1, 0.5]),
            'strategy must be' => static fn() => Metrics::calibrationCurve([0, 1], [0, 1], strategy: 'equal'),
            'must not be negative' => static fn() => Metrics::ndcg([1, -1], [1, 2]),
            'k must be 1 or more' => static fn() => Metrics::recallAtK([1], [1], 0),
            'query b: actual has 2 values, and predicted has 1' => static fn() => Metrics::ndcg(['b' => [
                1,
                0,
            ]], ['b' => [1]]),
            'query 0 must be of type array' => static fn() => Metrics::ndcg([[1, 0]], [0.5]),
        ];
        foreach ($cases as $message => $action) {
            self::assertThrows(ArgumentException::class, $message, $action);
        }
    }
}
