<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Dataset;
use Talario\Internal\Encodings;
use Talario\Internal\Estimators\Base\Features;
use Talario\Internal\Frames;
use Talario\Internal\Support\Memory;
use Talario\Internal\Tables;

/**
 * What each column adds to a linear function: its coefficient times its distance from a centre. With the means as the
 * centre, these are the Shapley values of independent columns.
 *
 * @internal
 */
final class Contributions
{
    /**
     * @param list<float> $coefficients
     * @param list<float> $centres empty for zeros
     * @return array{list<float>, list<list<float>>} each row's base, and its contributions by column
     */
    public static function of(Dataset $rows, array $coefficients, float $intercept, array $centres): array
    {
        [$table, $first] = [Features::table($rows), 0];
        [$names, $centres] = [array_keys(Frames::schema($table)), array_pad($centres, count($coefficients), 0.0)];
        Memory::expect(count($rows) * (1024 + (128 * count($names))), 'explaining these rows');
        $contributions = array_fill(0, count($rows), []);
        foreach ($names as $name) {
            $column = Frames::select($table, [$name]);
            $width = Frames::width($column);
            $sums = Encodings::project($column, [$name], array_slice($centres, $first, $width), ['sum' => array_slice(
                $coefficients,
                $first,
                $width,
            )]);
            foreach (Tables::cells($sums, 'sum') as $row => $sum) {
                $contributions[$row][] = (float) $sum;
            }
            $first += $width;
        }
        foreach ($coefficients as $at => $coefficient) {
            $intercept += $coefficient * $centres[$at];
        }
        return [array_fill(0, count($rows), $intercept), array_values($contributions)];
    }
}
