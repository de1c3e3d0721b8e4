<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Closure;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\RowKeys;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * What `explain()` returns, for any model: it reads the input, chooses the class, and names the columns.
 *
 * @internal
 */
final class Explanations
{
    /**
     * @template M of Model
     * @template T of LabelEncoder|RegressionTarget|null
     * @param FittedModel<M, T> $fit
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param Closure(Dataset, ?list<int>): array{list<float>, list<list<float>>} $contribute gives each row's base, and
     *     its contributions by column. A classifier's also gets the class number to explain in each row.
     * @return array<array-key, array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>}>
     */
    public static function of(
        FittedModel $fit,
        Dataset|Tensor|iterable $samples,
        null|bool|int|float|string $class,
        Closure $contribute,
    ): array {
        $encoder = $fit->target instanceof LabelEncoder ? $fit->target : null;
        $chosen = self::chosen($encoder, $class);
        $explain = static function (Dataset $rows) use ($fit, $encoder, $chosen, $contribute): array {
            $classes = $encoder === null ? null : self::classes($fit, $rows, $chosen);
            [$bases, $contributions] = $fit->run(static fn(): array => $contribute($rows, $classes));
            $explanations = [];
            foreach ($contributions as $row => $own) {
                $explanations[] = [
                    ...($encoder === null ? [] : ['class' => $encoder->classes[$classes[$row] ?? 0]]),
                    'base' => $bases[$row],
                    'contributions' => self::byColumn($fit, $own),
                ];
            }
            return $explanations;
        };
        return RowKeys::preserve($samples, static function (Dataset|Tensor|iterable $input) use (
            $fit,
            $explain,
        ): array {
            $rows = $fit->conform($input);
            return count($rows) === 0 ? [] : $explain($rows);
        });
    }

    /**
     * @template M of Model
     * @template T of LabelEncoder|RegressionTarget|null
     * @template V
     * @param FittedModel<M, T> $fit
     * @param list<V> $values one for each column, a sparse one too
     * @return array<array-key, V> by name, if the columns have names
     */
    public static function byColumn(FittedModel $fit, array $values): array
    {
        $types = $fit->schema->types ?? [];
        return count($types) === count($values) ? array_combine(array_keys($types), $values) : $values;
    }

    /** The class number to explain in every row, or null if that depends on the row or there are no classes. */
    private static function chosen(?LabelEncoder $encoder, null|bool|int|float|string $class): ?int
    {
        if ($class === null) {
            return $encoder !== null && count($encoder) === 2 ? 1 : null;
        }
        return (
            $encoder?->positions([$class])[0] ?? throw new ArgumentException(sprintf(
                'explain: there is no class %s; %s',
                Show::value($class),
                $encoder === null ? 'the model is not a classifier' : "the classes are {$encoder}",
            ))
        );
    }

    /**
     * @template M of Model
     * @template T of LabelEncoder|RegressionTarget|null
     * @param FittedModel<M, T> $fit
     * @return list<int>
     */
    private static function classes(FittedModel $fit, Dataset $rows, ?int $chosen): array
    {
        if ($chosen !== null) {
            return array_fill(0, count($rows), $chosen);
        }
        /** @var Tensor $scores */
        $scores = $fit->outputs($rows);
        /** @var list<int> */
        return $scores->argmax(1)->toArray();
    }
}
