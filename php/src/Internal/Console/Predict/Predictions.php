<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Predict;

use Closure;
use Generator;
use Talario\Dataset;
use Talario\Internal\Console\Format;

/**
 * The columns that `predict` adds.
 *
 * @internal
 */
final class Predictions
{
    /** How many predicted cells are in PHP's memory at a time. */
    private const CELLS_AT_ONCE = 4096;

    /**
     * @param list<string> $names
     * @param Closure(Dataset, int): list<list<string>> $predict their cells for some rows, given the first one's position
     */
    public function __construct(
        private readonly array $names,
        private readonly Closure $predict,
    ) {}

    /**
     * @param list<bool|int|float|string> $classes
     * @return list<string>
     */
    public static function names(array $classes): array
    {
        return [
            'prediction',
            ...array_map(
                static fn(bool|int|float|string $class): string => 'probability_' . Format::value($class),
                $classes,
            ),
        ];
    }

    /** With the digits that float32 has. */
    public static function number(bool|int|float $value): string
    {
        return is_float($value) ? sprintf('%.7h', $value) : Format::value($value);
    }

    /**
     * @param list<string> $own the input's columns, which keep their names
     * @return list<string>
     */
    public function header(array $own): array
    {
        $added = $this->names;
        [$names, $round] = [$added, 1];
        while (array_intersect($names, $own) !== []) {
            $round++;
            $names = array_map(static fn(string $name): string => "{$name}_{$round}", $added);
        }
        return [...$own, ...$names];
    }

    /**
     * @param Dataset $written the same rows as `$samples`, as text
     * @return Generator<int, list<string>> each of those, followed by its prediction
     */
    public function rows(Dataset $samples, Dataset $written): Generator
    {
        $step = intdiv(self::CELLS_AT_ONCE, max(1, count($this->names))) + 1;
        for ($start = 0; $start < count($samples); $start += $step) {
            $added = ($this->predict)($samples->slice($start, $step), $start);
            foreach ($written->slice($start, $step)->rows() as $at => $row) {
                yield [...array_map(strval(...), array_values($row)), ...$added[$at]];
            }
        }
    }
}
