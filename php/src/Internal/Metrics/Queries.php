<?php

declare(strict_types=1);

namespace Talario\Internal\Metrics;

use Closure;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;

/**
 * Reads the relevance and the scores of each query's documents, for the metrics of a ranking.
 *
 * @internal
 */
final class Queries
{
    /** @param Closure(list<float>, list<float>, int): float $metric of one query */
    public static function mean(Arguments $arguments, ?int $k, Closure $metric): float
    {
        Check::atLeast($arguments->metric, 1, ['k' => $k ?? 1]);
        [$actual, $predicted] = [array_values($arguments->actual), array_values($arguments->predicted)];
        if (!is_array($actual[0])) {
            [$relevance, $scores] = self::read($arguments);
            return $metric($relevance, $scores, $k ?? PHP_INT_MAX);
        }
        $sum = 0.0;
        foreach (array_keys($arguments->actual) as $at => $key) {
            $query = "{$arguments->metric}: query {$key}";
            $one = new Arguments(
                $query,
                TypeCheck::like($actual[$at], [], $query),
                TypeCheck::like($predicted[$at], [], $query),
            );
            [$relevance, $scores] = self::read($one);
            $sum += $metric($relevance, $scores, $k ?? PHP_INT_MAX);
        }
        return $sum / count($actual);
    }

    /** @return array{list<float>, list<float>} */
    private static function read(Arguments $query): array
    {
        $grade = static fn(mixed $value): mixed => is_bool($value) ? (int) $value : $value;
        $relevance = $query->numbers('actual', array_map($grade, $query->actual));
        return (
            min([0, ...$relevance]) < 0
                ? throw $query->error('a relevance must not be negative')
                : [$relevance, $query->numbers('predicted', $query->predicted)]
        );
    }
}
