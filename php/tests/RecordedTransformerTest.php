<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;

final class RecordedTransformerTest extends TestCase
{
    public static function recorded(): iterable
    {
        $fixture = json_decode(file_get_contents(__DIR__ . '/fixtures/transformers.json'), true);
        foreach ($fixture['cases'] as $case) {
            yield $case['class'] . json_encode($case['settings']) => [$case, ...$fixture['tables'][$case['table']]];
        }
    }

    /** @dataProvider recorded */
    public function testMatchesScikitLearn(array $case, array $train, array $test): void
    {
        $transformer = new ("Talario\\Transformers\\{$case['class']}")(...$case['settings']);
        $output = $transformer->fit(Dataset::fromRows($train))->transform(Dataset::fromRows($test));
        $rows = in_array('sparse', $output->schema(), true) ? $output->samples()->toArray() : [...$output->rows()];
        self::assertSame(array_map(count(...), $case['output']), array_map(count(...), $rows));
        foreach ($case['output'] as $at => $expected) {
            foreach (array_values($rows[$at]) as $column => $cell) {
                self::assertSame($expected[$column] === null, $cell === null);
                // A column near 1e9 is itself only known to 1e-7.
                self::assertEqualsWithDelta($expected[$column], $cell, 1e-6 + (1e-12 * abs($cell ?? 0)));
            }
        }
    }
}
