<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Closure;
use Talario\Tensor;

/**
 * An optimizer's update of only the rows that a sparse gradient has, and of only those rows of the state.
 *
 * @internal
 */
final class RowUpdate
{
    /**
     * Of a row's repeats the last has its gradient, and the last is the one that an assignment keeps.
     *
     * @param array{Tensor, Tensor} $sparse the row numbers and their gradients
     * @param array<string, mixed> $state
     * @param array<string, mixed> $settings
     * @return array<string, mixed> the new state
     */
    public static function apply(
        Tensor $parameter,
        array $sparse,
        array $state,
        array $settings,
        Closure $update,
    ): array {
        [$rows, $gradient] = $sparse;
        $weights = $parameter->indexSelect(0, $rows);
        $part = array_map(static fn(mixed $item): mixed => $item instanceof Tensor
            ? $item->indexSelect(0, $rows)
            : $item, $state);
        $update($weights, $gradient, $part, $settings);
        $parameter[$rows] = $weights;
        /** @var float $initial Every state but Adagrad's starts at zero. */
        $initial = $settings['initialAccumulatorValue'] ?? 0.0;
        /** @var array<string, mixed> $part */
        foreach (array_filter($part, static fn(mixed $item): bool => $item instanceof Tensor) as $key => $updated) {
            /** @var Tensor $whole */
            $whole = $state[$key] ?? Tensor::fullLike($parameter, $initial);
            $whole[$rows] = $updated;
            $part[$key] = $whole;
        }
        return $part;
    }
}
