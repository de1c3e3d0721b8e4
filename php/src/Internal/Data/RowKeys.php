<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Generator;
use Talario\Dataset;
use Talario\Tensor;

/**
 * Keys each result as its input row was keyed.
 *
 * @internal
 */
final class RowKeys
{
    /**
     * A generator's keys may repeat, or be objects. The results are then a list, so that none is lost.
     *
     * @template T
     * @param Dataset|Tensor|iterable<mixed> $rows
     * @param Closure(Dataset|Tensor|iterable<mixed>): array<T> $work gives one result for each row, in order
     * @return array<array-key, T>
     */
    public static function preserve(Dataset|Tensor|iterable $rows, Closure $work): array
    {
        if ($rows instanceof Dataset || $rows instanceof Tensor) {
            return $work($rows);
        }
        $keys = is_array($rows) ? $rows : [];
        $recording = static function () use ($rows, &$keys): Generator {
            /** @var mixed $key */
            // @mago-expect analysis:mixed-assignment
            foreach ($rows as $key => $row) {
                if (is_int($key) || is_string($key)) {
                    $keys[$key] = true;
                }
                yield $row;
            }
        };
        $results = $work(is_array($rows) ? array_values($rows) : $recording());
        return count($keys) === count($results) ? array_combine(array_keys($keys), $results) : $results;
    }
}
