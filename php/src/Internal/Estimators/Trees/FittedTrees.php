<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Closure;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\RowKeys;
use Talario\Internal\Estimators\Base\Explanations;
use Talario\Internal\Estimators\Base\FittedModel;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Handle;
use Talario\Internal\Trees;
use Talario\Tensor;

/**
 * What can be asked of fitted trees, under the names of their columns and classes. The results keep float64.
 *
 * @internal
 * @template T of LabelEncoder|RegressionTarget|null
 */
final class FittedTrees
{
    /** @param FittedModel<TreeModel, T> $fit */
    public function __construct(
        private readonly FittedModel $fit,
    ) {}

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, bool|int|float|string> a number, or the likeliest class
     */
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        $encoder = $this->fit->target;
        if (!$encoder instanceof LabelEncoder) {
            return $this->byRow($samples, Trees::predict(...));
        }
        $label = static fn(int $class): bool|int|float|string => $encoder->classes[$class];
        return array_map($label, $this->byRow($samples, Trees::classes(...)));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param list<string> $names of the classes
     * @return array<array-key, array<array-key, float>>
     */
    public function probabilities(Dataset|Tensor|iterable $samples, array $names): array
    {
        return $this->byRow($samples, static fn(Handle $trees, Handle $rows): array => array_map(
            static fn(array $row): array => array_combine($names, $row),
            Trees::probabilities($trees, $rows),
        ));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param list<string> $names of the classes
     * @return array<array-key, float|array<array-key, float>>
     */
    public function margins(Dataset|Tensor|iterable $samples, array $names): array
    {
        /** @var array<array-key, float|array<array-key, float>> */
        return $this->byRow($samples, static fn(Handle $trees, Handle $rows): array => array_map(
            static fn(float|array $row): float|array => is_array($row) ? array_combine($names, $row) : $row,
            Trees::margins($trees, $rows),
        ));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>}>
     */
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class): array
    {
        return Explanations::of($this->fit, $samples, $class, $this->fit->model->explain(...));
    }

    /** @return array<array-key, float> */
    public function importances(): array
    {
        $importances = Explanations::byColumn($this->fit, Trees::importances($this->fit->model->trees));
        arsort($importances);
        return $importances;
    }

    /** @return array<array-key, list<int|float|string>> */
    public function categories(): array
    {
        [$names, $found] = [array_keys($this->fit->schema->types ?? []), []];
        foreach (Trees::categories($this->fit->model->trees) as $at => $categories) {
            sort($categories, is_string($categories[0] ?? null) ? SORT_STRING : SORT_REGULAR);
            $found[$names[$at] ?? $at] = $categories;
        }
        return $found;
    }

    /**
     * @template R
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param Closure(Handle, Handle): list<R> $ask
     * @return array<array-key, R>
     */
    private function byRow(Dataset|Tensor|iterable $samples, Closure $ask): array
    {
        return RowKeys::preserve($samples, function (Dataset|Tensor|iterable $input) use ($ask): array {
            $rows = $this->fit->conform($input);
            return count($rows) === 0 ? [] : $ask($this->fit->model->trees, TreeModel::samples($rows));
        });
    }
}
