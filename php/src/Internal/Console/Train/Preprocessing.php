<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\ColumnSummary;
use Talario\Internal\Console\Format;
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
    private const DATE_PARTS = ['timestamp', 'day'];

    /** Past this many cells, all one-hot columns are kept sparse. */
    private const DENSE_CELLS = 10_000_000;

    /** @var array<array-key, ColumnSummary> */
    private array $columns = [];

    /** @var array<array-key, Role> */
    private array $roles = [];

    /**
     * @param array<array-key, string> $declared the types that the user gave
     * @param list<string> $ignored
     * @param ?ColumnSummary $groups the column that the rows are split by
     */
    public function __construct(
        private readonly Dataset $data,
        array $declared,
        array $ignored,
        ?ColumnSummary $groups,
    ) {
        foreach (ColumnSummary::all($data->drop((string) $data->label())) as $column) {
            $this->columns[$column->name] = $column;
            $this->roles[$column->name] = in_array($column->name, $ignored, true)
                ? Role::Ignored
                : RoleDetector::of($column, $data, array_key_exists($column->name, $declared));
        }
        // The score is for new ids, of which the id tells nothing. A measure or a text that repeats still may.
        if ($groups !== null && !array_key_exists($groups->name, $declared)) {
            $role = $this->roles[$groups->name];
            $isId = $role === Role::Category || $role === Role::Number && GroupDetector::isNamed($groups);
            $this->roles[$groups->name] = $isId && count($this->used()) > 1 ? Role::Group : $role;
        }
    }

    /** @return list<list<string>> */
    public function report(): array
    {
        return array_values(array_map(
            static fn(ColumnSummary $column, Role $role): array => [
                Format::brief($column->name),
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
        $used = $this->used();
        return (
            $used === []
                ? throw new ArgumentException(
                    'no column is left to learn from; to keep an id, give its type with --type',
                )
                : $this->data->select([...$used, (string) $this->data->label()])
        );
    }

    /** The share of the used columns that are free text. */
    public function shareOfText(): float
    {
        return count([...$this->named(Role::Words), ...$this->named(Role::Characters)]) / count($this->used());
    }

    /**
     * @param ?int $maxFeatures the most terms to keep of each column of free text
     * @param bool $forTrees which take all other columns as they are
     * @return list<Transformer>
     */
    public function transformers(?int $maxFeatures, bool $forTrees): array
    {
        $steps = [
            ...($forTrees ? [] : $this->encoders()),
            new TfidfVectorizer($this->named(Role::Words), maxFeatures: $maxFeatures),
            new TfidfVectorizer($this->named(Role::Characters), [1, 2], 'char', maxFeatures: $maxFeatures),
        ];
        return array_values(array_filter($steps, static fn(ColumnTransformer $step): bool => $step->columns !== []));
    }

    /** @return list<ColumnTransformer> */
    private function encoders(): array
    {
        [$numbers, $dates] = [
            $this->named(Role::Number),
            [new SimpleImputer([...$this->named(Role::Date), ...$this->named(Role::Time)])],
        ];
        foreach ([...$this->named(Role::Date), ...$this->named(Role::Time)] as $name) {
            $dates[] = new DateFeatures($name, self::DATE_PARTS, $this->seasons($name));
            array_push($numbers, ...array_map(static fn(string $part): string => "{$name}_{$part}", self::DATE_PARTS));
        }
        $categories = $this->named(Role::Category);
        $width = array_sum(array_map(fn(string $name): int => $this->columns[$name]->distinct, $categories));
        return [
            ...$dates,
            new SimpleImputer($numbers, 'median'),
            new StandardScaler($numbers),
            new SimpleImputer($this->named(Role::Boolean)),
            new OneHotEncoder($categories, sparseOutput: ($width * count($this->data)) > self::DENSE_CELLS),
        ];
    }

    /**
     * The parts that get a column for each value. Until months come round again, theirs would only take over the trend.
     *
     * @return list<string>
     */
    private function seasons(string $name): array
    {
        $hasYears = TimeDetector::years($this->data->select($name)->dropMissing()) >= 2;
        return ['dayOfWeek', ...($hasYears ? ['month'] : []), ...($this->roles[$name] === Role::Time ? ['hour'] : [])];
    }

    /** @return list<int|string> */
    private function used(): array
    {
        return array_keys(array_filter($this->roles, static fn(Role $role): bool => $role->isUsed()));
    }

    /** @return list<string> */
    private function named(Role $role): array
    {
        return array_map(strval(...), array_keys($this->roles, $role, true));
    }
}
