<?php

declare(strict_types=1);

namespace Talario\Transformers;

use Override;
use Talario\Internal\Encodings;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;
use Talario\Internal\Transformers\ColumnTransformer;

/**
 * Replaces a column by one for each of its categories, named like `island_Biscoe`. A missing cell is all zeros.
 *
 * @extends ColumnTransformer<array<array-key, array{categories: list<bool|int|float|string>, names: ?list<string>}>>
 */
final class OneHotEncoder extends ColumnTransformer
{
    /**
     * A column with more categories than this is wide. Wide columns stay sparse if together they pass a limit below.
     */
    private const FEW_CATEGORIES = 100;
    private const MAX_DENSE_COLUMNS = 500;
    private const MAX_DENSE_CELLS = 4_000_000;

    /**
     * @param string|list<int|string>|null $columns by default, those of text
     * @param ?int $maxCategories the most columns to make of one. The rarest categories then share the last.
     * @param bool $sparseOutput whether each column always becomes one sparse column. Otherwise only very wide ones do.
     * @param string $handleUnknown for a category that it was not fitted on: 'ignore' gives all zeros, 'error' throws
     */
    public function __construct(
        string|array|null $columns = null,
        public readonly ?int $maxCategories = null,
        public readonly bool $sparseOutput = false,
        public readonly string $handleUnknown = 'ignore',
    ) {
        parent::__construct($columns);
        Check::atLeast('OneHotEncoder', 1, ['maxCategories' => $maxCategories ?? 1]);
        Check::oneOf('OneHotEncoder', 'handleUnknown', $handleUnknown, ['ignore', 'error']);
    }

    /** @return array<array-key, list<bool|int|float|string>> the categories of each column, with the infrequent last */
    public function categories(): array
    {
        return array_map(static fn(array $column): array => $column['categories'], $this->learned());
    }

    /** @internal */
    #[Override]
    public function origins(): array
    {
        $origins = [];
        foreach ($this->sparseOutput ? [] : $this->learned() as $column => ['names' => $names]) {
            $origins += array_fill_keys($names ?? [], $column);
        }
        return $origins;
    }

    #[Override]
    protected function defaultTypes(): array
    {
        return ['string'];
    }

    #[Override]
    protected function allowedTypes(): array
    {
        return self::SCALARS;
    }

    #[Override]
    protected function learn(Handle $frame, array $types): array
    {
        $frequent = ($this->maxCategories ?? PHP_INT_MAX) - 1;
        $all = self::byColumn($types, static fn(string $column, string $_type): array => Statistics::categories(
            $frame,
            $column,
            $frequent,
        ));
        $unnamed = $this->maxCategories === null ? $this->sparseColumns($all, Frames::count($frame)) : [];
        [$learned, $taken] = [
            array_map(static fn(array $own): array => ['categories' => $own, 'names' => null], $all),
            Frames::schema($frame),
        ];
        foreach (array_diff_key($all, $unnamed) as $column => $categories) {
            Memory::expect(256 * min(count($categories), $frequent), "naming the categories of '{$column}'");
            $slots = count($categories) > $frequent
                ? [...array_slice($categories, 0, $frequent), 'infrequent']
                : $categories;
            $names = [];
            foreach ($slots as $category) {
                $name = "{$column}_" . (is_string($category) ? $category : (string) json_encode($category));
                while (array_key_exists($name, $taken)) {
                    $name .= '_';
                }
                [$names[], $taken[$name]] = [$name, $name];
            }
            $learned[$column] = ['categories' => $categories, 'names' => $names];
        }
        return $learned;
    }

    #[Override]
    protected function apply(Handle $frame, array $learned): Handle
    {
        $columns = array_map(fn(array $column): array => [
            'categories' => $column['categories'],
            'slots' => count($column['names'] ?? $column['categories']),
            'names' => $this->sparseOutput ? null : $column['names'],
        ], $learned);
        return Encodings::oneHot($frame, $columns, $this->handleUnknown === 'error');
    }

    /**
     * @param array<array-key, list<bool|int|float|string>> $categories by column
     * @return array<array-key, mixed> keyed by the columns that stay sparse
     */
    private function sparseColumns(array $categories, int $rows): array
    {
        $wide = array_filter(
            array_map(count(...), $categories),
            static fn(int $count): bool => $count > self::FEW_CATEGORIES,
        );
        return match (true) {
            $this->sparseOutput => $categories,
            array_sum($wide) > min(self::MAX_DENSE_COLUMNS, self::MAX_DENSE_CELLS / max(1, $rows)) => $wide,
            default => [],
        };
    }
}
