<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Transformers\ColumnTransformer;
use Talario\Transformer;
use Talario\Transformers\DateFeatures;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;
use Talario\Transformers\TfidfVectorizer;

/**
 * The role of each column of a table, and the transformers that make numbers of them.
 *
 * @internal
 */
final class Preprocessing
{
    /** A model lists its terms and categories in PHP's memory, here and wherever it is loaded. */
    private const MOST_TERMS = 20_000;

    /** Past this many cells, one-hot columns are kept sparse. */
    private const DENSE_CELLS = 10_000_000;

    /** @var array<array-key, ColumnSummary> */
    private array $columns = [];

    /** @var array<array-key, Role> */
    private array $roles = [];

    /**
     * @param array<array-key, string> $declared the types that the user gave
     * @param list<string> $ignored
     */
    public function __construct(
        private readonly Dataset $data,
        array $declared,
        array $ignored,
    ) {
        foreach (ColumnSummary::all($data->drop((string) $data->label())) as $column) {
            $this->columns[$column->name] = $column;
            $this->roles[$column->name] = in_array($column->name, $ignored, true)
                ? Role::Ignored
                : Roles::of($column, $data, array_key_exists($column->name, $declared));
        }
    }

    /** @return list<list<string>> */
    public function report(): array
    {
        return array_values(array_map(
            static fn(ColumnSummary $column, Role $role): array => [
                Wording::brief($column->name),
                $role->value
                    . (
                        $role->isUsed() && $column->missing > 0
                            ? ', ' . number_format($column->missing) . ' missing'
                            : ''
                    ),
            ],
            $this->columns,
            $this->roles,
        ));
    }

    /** The label and the columns that are used, so that the model will need no others. */
    public function usedColumns(): Dataset
    {
        $used = array_keys(array_filter($this->roles, static fn(Role $role): bool => $role->isUsed()));
        return (
            $used === []
                ? throw new ArgumentException(
                    'no column is left to learn from; to keep an id, give its type with --type',
                )
                : $this->data->select([...$used, (string) $this->data->label()])
        );
    }

    /** @return list<Transformer> */
    public function transformers(): array
    {
        $hasNumbers = $this->named(Role::Number, Role::Date, Role::Time) !== [];
        $categories = array_filter(
            $this->named(Role::Category),
            fn(string $name): bool => $this->columns[$name]->distinct <= self::MOST_TERMS,
        );
        $terms = [...$this->named(Role::Words), ...array_diff($this->named(Role::Category), $categories)];
        $width = array_sum(array_map(fn(string $name): int => min(100, $this->columns[$name]->distinct), $categories));
        $steps = [
            new DateFeatures($this->named(Role::Date)),
            new DateFeatures($this->named(Role::Time), ['year', 'month', 'day', 'dayOfWeek', 'hour']),
            ...($hasNumbers ? [new SimpleImputer(strategy: 'median'), new StandardScaler()] : []),
            new SimpleImputer($this->named(Role::Truth)),
            new OneHotEncoder(
                array_values($categories),
                sparseOutput: ($width * count($this->data)) > self::DENSE_CELLS,
            ),
            new TfidfVectorizer($terms, maxFeatures: self::MOST_TERMS),
            new TfidfVectorizer($this->named(Role::Characters), [1, 2], 'char', maxFeatures: self::MOST_TERMS),
        ];
        return array_values(array_filter($steps, static fn(ColumnTransformer $step): bool => $step->columns !== []));
    }

    /** @return list<string> */
    private function named(Role ...$roles): array
    {
        $chosen = array_filter($this->roles, static fn(Role $role): bool => in_array($role, $roles, true));
        return array_map(strval(...), array_keys($chosen));
    }
}
