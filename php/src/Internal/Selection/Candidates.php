<?php

declare(strict_types=1);

namespace Talario\Internal\Selection;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * The settings that a search tries.
 *
 * @internal
 */
final class Candidates
{
    private const MAX = 10_000;

    /**
     * Every combination, with the last setting changing fastest.
     *
     * @param array<array-key, mixed> $grid the values of each setting, or a list of such grids
     * @return list<array<array-key, mixed>>
     */
    public static function all(array $grid): array
    {
        $candidates = [];
        /** @var mixed $one */
        foreach ($grid !== [] && array_is_list($grid) ? $grid : [$grid] as $one) {
            $lists = self::lists('gridSearch', TypeCheck::like($one, [], 'gridSearch: a grid'));
            $size = array_product(array_map(count(...), $lists));
            if ((count($candidates) + $size) > self::MAX) {
                throw new ArgumentException(
                    'gridSearch: the grid has over ' . self::MAX . ' combinations; use randomSearch',
                );
            }
            for ($index = 0; $index < $size; $index++) {
                $candidates[] = self::combination($lists, $index);
            }
        }
        return $candidates;
    }

    /**
     * Random combinations, from the engine's generator. If all settings are lists, none comes twice.
     *
     * @param array<array-key, mixed> $distributions for each setting, a list or a quantile function
     * @return list<array<array-key, mixed>>
     */
    public static function drawn(array $distributions, int $count): array
    {
        Check::between('randomSearch', 1, self::MAX, ['nIter' => $count]);
        /** @var array<array-key, Closure(float): mixed> $functions */
        $functions = array_filter($distributions, static fn(mixed $values): bool => $values instanceof Closure);
        $lists = self::lists('randomSearch', array_diff_key($distributions, $functions));
        $count = $functions === [] ? min($count, array_product(array_map(count(...), $lists))) : $count;
        $uniform = static fn(): float => (float) Tensor::rand([1], device: 'cpu')->item();
        $candidates = [];
        while (count($candidates) < $count) {
            $places = array_map(static fn(array $values): int => (int) ($uniform() * count($values)), $lists);
            $candidates[$functions === [] ? implode(' ', $places) : count($candidates)] = array_replace(
                $distributions,
                array_combine(
                    array_keys($lists),
                    array_map(static fn(array $values, int $at): mixed => $values[$at], $lists, $places),
                ),
                array_map(static fn(Closure $quantile): mixed => $quantile($uniform()), $functions),
            );
        }
        return array_values($candidates);
    }

    /**
     * @param array<array-key, mixed> $grid
     * @return array<array-key, list<mixed>>
     */
    private static function lists(string $method, array $grid): array
    {
        $lists = [];
        /** @var mixed $values */
        foreach ($grid as $name => $values) {
            $lists[$name] = is_iterable($values) ? iterator_to_array($values, false) : [];
            if (!is_string($name) || $lists[$name] === []) {
                throw new ArgumentException(
                    "{$method}: each setting needs a name and a list of values, and '{$name}' has "
                        . Show::value($values),
                );
            }
        }
        return $lists;
    }

    /**
     * @param array<array-key, list<mixed>> $lists
     * @return array<array-key, mixed>
     */
    private static function combination(array $lists, int $index): array
    {
        $settings = [];
        foreach (array_reverse($lists) as $name => $values) {
            [$settings[$name], $index] = [$values[$index % count($values)], intdiv($index, count($values))];
        }
        return array_reverse($settings);
    }
}
