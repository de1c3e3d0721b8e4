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
        if (is_array($inputs)) {
            return $inputs;
        }
        // @mago-expect analysis:less-specific-argument `preserve()` passes on an iterable, as it was given one.
        return RowKeys::preserve($inputs, static fn(mixed $values): array => iterator_to_array($values, false));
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
        /** @var list<non-empty-array<array-key, mixed>> $chunks */
        $chunks = array_chunk($inputs, TextColumns::ROWS_AT_ONCE, preserve_keys: true);
        $results = array_map($task, $chunks);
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
        $missing = match (true) {
            $data->label() === null => 'label',
            $data->count() === 0 => 'rows',
            default => null,
        };
        if ($missing !== null) {
            throw new ArgumentException("score: the dataset has no {$missing}");
        }
    }
}
