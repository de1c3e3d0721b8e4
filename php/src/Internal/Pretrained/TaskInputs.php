<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\RowKeys;

/**
 * The inputs of a task: an array, any other iterable, or a column of a dataset.
 *
 * @internal
 */
final class TaskInputs
{
    /**
     * Any iterable as an array. It keeps the keys, unless they repeat.
     *
     * @template V
     * @param iterable<mixed, V> $inputs
     * @return array<array-key, V>
     */
    public static function keyed(iterable $inputs): array
    {
        /** @var array<array-key, V> */
        return is_array($inputs)
            ? $inputs
            : RowKeys::preserve($inputs, static fn(iterable $values): array => [...$values]);
    }

    /**
     * Runs a task over the inputs, some at a time, so that its working memory does not grow with their number.
     *
     * @template T
     * @param Dataset|iterable<mixed, mixed> $inputs
     * @param Closure(non-empty-array<array-key, mixed>): list<T> $task gives a result for each input, in order
     * @return array<array-key, T> the results, under the inputs' keys
     */
    public static function map(Dataset|iterable $inputs, ?string $column, Closure $task): array
    {
        if ($inputs instanceof Dataset) {
            return array_merge(...TextColumns::map($inputs, self::column($inputs, $column), $task));
        }
        $inputs = self::keyed($inputs);
        $results = array_map($task, array_chunk($inputs, TextColumns::ROWS_AT_ONCE, preserve_keys: true));
        return array_combine(array_keys($inputs), array_merge(...$results));
    }

    /** The named column of a dataset, or else its only column of text. */
    public static function column(Dataset $data, ?string $column): string
    {
        return TextColumns::one($data, $column, 'name one with column:');
    }

    /** Refuses a dataset that cannot be scored. */
    public static function expectLabelled(Dataset $data): void
    {
        if ($data->label() === null || count($data) === 0) {
            throw new ArgumentException('score: the dataset has no ' . ($data->label() === null ? 'label' : 'rows'));
        }
    }
}
