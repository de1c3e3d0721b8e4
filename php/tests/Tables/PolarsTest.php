<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

use Talario\Dataset;
use Talario\Tests\TestCase;

/** @mago-expect lint:kan-defect Each test is a loop over recorded cases. */
final class PolarsTest extends TestCase
{
    /** Polars's answers, with the tables `left` and `right`. */
    private static function recorded(): array
    {
        $json = gzdecode(file_get_contents(__DIR__ . '/../fixtures/table-operations.json.gz'));
        $recorded = json_decode($json, associative: true);
        foreach (['left', 'right'] as $side) {
            $types = array_intersect_key($recorded['types'], $recorded[$side][0]);
            $recorded[$side] = Dataset::fromRows($recorded[$side], types: $types);
        }
        return $recorded;
    }

    private static function assertColumns(array $expected, Dataset $actual, string $case): void
    {
        foreach ($expected as $name => $cells) {
            $own = $actual->column($name);
            foreach (array_filter($cells, is_float(...)) as $at => $cell) {
                $isClose = is_float($own[$at] ?? null) && abs($own[$at] - $cell) <= (1e-12 * max(1, abs($cell)));
                $own[$at] = $isClose ? $cell : $own[$at] ?? null;
            }
            self::assertSame($cells, $own, "{$case}: {$name}");
        }
    }

    public function testGroupsAreThoseOfPolars(): void
    {
        ['left' => $left, 'groups' => $cases] = self::recorded();
        foreach ($cases as ['keys' => $keys, 'result' => $result]) {
            $names = array_diff(array_keys($result), $keys);
            $aggregates = array_combine($names, array_map(static fn($name) => explode(' ', $name), $names));
            $groups = $left->groupBy($keys)->agg($aggregates);
            self::assertSame(array_keys($result), array_keys($groups->schema()));
            self::assertColumns($result, $groups, implode(', ', $keys));
        }
    }

    public function testJoinsAreThoseOfPolars(): void
    {
        ['left' => $left, 'right' => $right, 'joins' => $cases] = self::recorded();
        foreach ($cases as ['on' => $on, 'how' => $how, 'right' => $rows, 'result' => $result]) {
            $joined = $left->join($right->filter('row', 'in', $rows), $on, $how);
            self::assertEqualsCanonicalizing(array_keys($result), array_keys($joined->schema()));
            self::assertColumns($result, $joined, "{$how} on " . implode(', ', $on));
        }
    }

    public function testWindowsAreThoseOfPolars(): void
    {
        ['left' => $left, 'windows' => $cases] = self::recorded();
        foreach ($cases as ['by' => $by, 'ties' => $ties, 'result' => $result]) {
            $series = ['orderBy' => 'day', 'by' => $by, 'ties' => $ties];
            $data = $left->lag('x', [1, 3], ...$series)->lag('city', [1, 3], ...$series);
            foreach (preg_grep('/_lag/', array_keys($result), PREG_GREP_INVERT) as $name) {
                [$column, $how, $window] = sscanf($name, '%[a-z]_%[a-z]%d');
                $data = $data->rolling(
                    $column,
                    $window,
                    $how,
                    ...$series,
                    minPeriods: [3 => null, 4 => 2, 100 => 1][$window],
                );
            }
            self::assertColumns($result, $data, "{$ties} by " . implode(', ', $by));
        }
    }
}
