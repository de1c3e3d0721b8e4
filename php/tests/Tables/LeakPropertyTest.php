<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

use Talario\Dataset;
use Talario\Tests\TestCase;

final class LeakPropertyTest extends TestCase
{
    private static function maybe(int|float $value): int|float|null
    {
        return mt_rand(0, 7) === 0 ? null : $value;
    }

    /** Values of very different sizes, so that even a rounding error from a later row would show. */
    private static function row(int $earliest): array
    {
        $value = mt_rand(-99, 99) * (10.0 ** mt_rand(-9, 17));
        return array_map(self::maybe(...), ['day' => mt_rand($earliest, 12), 'store' => mt_rand(1, 2), 'y' => $value]);
    }

    private static function features(array $rows, int $window): array
    {
        $data = Dataset::fromRows($rows, types: ['y' => 'float'])->lag('y', [1, 2], 'day', 'store');
        foreach (['sum', 'mean', 'median', 'std', 'min', 'max', 'count'] as $how) {
            $data = $data->rolling('y', $window, $how, 'day', 'store', minPeriods: 1);
        }
        return iterator_to_array($data->drop('y')->rows());
    }

    public function testAFeatureDependsOnlyOnRowsOfAnEarlierTime(): void
    {
        mt_srand(1);
        $changes = 0;
        for ($try = 0; $try < 150; $try++) {
            [$rows, $now, $window] = [array_map(self::row(...), array_fill(0, 30, 0)), mt_rand(1, 11), mt_rand(1, 5)];
            // Today's values change, and later rows and those without a time are replaced and added to.
            $change = static fn($own) => match (($own['day'] ?? INF) <=> $now) {
                -1 => $own,
                0 => array_replace($own, ['y' => self::row(0)['y']]),
                1 => self::row($now + 1),
            };
            $before = self::features($rows, $window);
            $after = self::features([...array_map($change, $rows), self::row($now)], $window);
            $past = array_filter($rows, static fn($own) => ($own['day'] ?? INF) <= $now);
            self::assertSame(array_intersect_key($before, $past), array_intersect_key($after, $past));
            $changes += (int) ($before !== array_slice($after, 0, 30));
        }
        self::assertGreaterThan(140, $changes);
    }
}
