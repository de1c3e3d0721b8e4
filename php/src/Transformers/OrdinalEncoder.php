<?php

declare(strict_types=1);

namespace Talario\Transformers;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Encodings;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Transformers\ColumnTransformer;

/**
 * Replaces each category by its position, from 0. Missing cells stay missing.
 *
 * @extends ColumnTransformer<array<array-key, list<bool|int|float|string>>>
 */
final class OrdinalEncoder extends ColumnTransformer
{
    /**
     * @param string|list<int|string>|null $columns by default, those of text
     * @param array<array-key, list<bool|int|float|string>> $categories by column, an order other than the sorted one
     * @param ?int $unknownValue the number for a category that it was not fitted on. By default that is an error.
     */
    public function __construct(
        string|array|null $columns = null,
        public readonly array $categories = [],
        public readonly ?int $unknownValue = null,
    ) {
        parent::__construct($columns);
        foreach ($categories as $column => $order) {
            $order = TypeCheck::like($order, [], "OrdinalEncoder: categories['{$column}']");
            if (count(array_unique(array_filter($order, is_scalar(...)))) !== count($order)) {
                throw new ArgumentException("OrdinalEncoder: the categories of '{$column}' must be distinct values");
            }
        }
    }

    /** @return array<array-key, list<bool|int|float|string>> the categories of each column, in order */
    public function categories(): array
    {
        return $this->learned();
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
        foreach (array_keys(array_diff_key($this->categories, $types)) as $column) {
            throw new ArgumentException("there are categories for '{$column}', which is not among its columns");
        }
        return self::byColumn(
            $types,
            fn(string $column, string $_type): array => (
                $this->categories[$column] ?? Statistics::categories($frame, $column, PHP_INT_MAX)
            ),
        );
    }

    #[Override]
    protected function apply(Handle $frame, array $learned): Handle
    {
        return Encodings::ordinal($frame, $learned, $this->unknownValue);
    }
}
