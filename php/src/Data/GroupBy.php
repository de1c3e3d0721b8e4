<?php

declare(strict_types=1);

namespace Talario\Data;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Frames;

/** The rows of a dataset, in groups of equal keys. `Dataset::groupBy()` makes one. */
final class GroupBy
{
    /**
     * @internal
     * @param array<int|string> $keys
     */
    public function __construct(
        private readonly Dataset $data,
        private readonly array $keys,
    ) {}

    /**
     * A row for each group, in the order in which they first appear: its key, and then these columns.
     *
     * @param iterable<array-key, array{int|string, string}> $aggregates by the new column's name, a column and one of
     *     count, size, nunique, sum, mean, median, std, var, min, max, first and last
     */
    public function agg(iterable $aggregates): Dataset
    {
        $aggregates = iterator_to_array($aggregates);
        if ($aggregates !== [] && array_is_list($aggregates)) {
            throw new ArgumentException("agg: give each aggregate a name, as in ['total' => ['sales', 'sum']]");
        }
        return $this->data->withFrame(Frames::agg($this->data->source()->frame(), $this->keys, $aggregates));
    }
}
