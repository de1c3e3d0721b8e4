<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * A model's named inputs, as columns of a table. One column is a vector of its own type, and a list of them is a float32
 * matrix.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each type of column has its dtype, or its advice.
 */
final class Columns
{
    /** @var array<string, string|list<string>> */
    public readonly array $inputs;

    /** @param array<array-key, mixed> $columns a column's name; or under an input's name, a column or a list of them */
    public function __construct(array $columns)
    {
        $inputs = [];
        /** @var mixed $given */
        foreach ($columns as $key => $given) {
            $names = is_array($given) ? array_values($given) : [$given];
            /** @var mixed $input */
            $input = is_string($key) ? $key : $given;
            if (!is_string($input) || $names === [] || array_filter($names, is_string(...)) !== $names) {
                throw new ArgumentException(
                    "DataLoader: columns must be names, or 'input' => names, not " . Show::value($given),
                );
            }
            $inputs[$input] = is_string($given) ? $given : $names;
        }
        /** @var array<string, string|list<string>> $inputs */
        $this->inputs = $inputs === [] ? throw new ArgumentException('DataLoader: columns is empty') : $inputs;
    }

    /** All columns but the label, as one tensor. It refuses ids that would run together in float32. */
    public static function matrix(Dataset $data): Tensor
    {
        $name = self::rounded($data);
        return $name === null
            ? $data->samples()
            : throw new ArgumentException(
                "DataLoader: the column '{$name}' has integers past 2^24, which float32 rounds. To keep it int64,"
                . " make it an input of its own, as in columns: ['{$name}']; or else cast it to float",
            );
    }

    /** The first int column, other than the label, that goes past the integers that float32 has. */
    public static function rounded(Dataset $data): ?string
    {
        $integers = $data->source() instanceof FrameSource ? array_keys($data->schema(), 'int', true) : [];
        foreach (array_diff(array_map(strval(...), $integers), [$data->label()]) as $name) {
            [$column, $most] = [$data->select($name), Collation::EXACT_INTEGERS];
            if (count($column->filter($name, '>', $most)) > 0 || count($column->filter($name, '<', -$most)) > 0) {
                return $name;
            }
        }
        return null;
    }

    /** These columns and the label. */
    public function select(Dataset $data): Dataset
    {
        /** @var list<string> $names */
        $names = array_merge(...array_map(
            static fn(string|array $some): array => (array) $some,
            array_values($this->inputs),
        ));
        $missing = array_diff($names, array_map(strval(...), array_keys($data->schema())));
        if ($missing !== []) {
            [$wanted, $lacking] = [Show::value(array_keys($this->inputs)), Show::value($missing)];
            throw new ArgumentException(
                "the inputs {$wanted} are read from a table's columns, but it lacks {$lacking}",
            );
        }
        if (in_array($data->label(), $names, strict: true)) {
            throw new ArgumentException("DataLoader: '{$data->label()}' is the label, so it cannot be an input too");
        }
        return $data->select(array_unique([...$names, ...((array) ($data->label() ?? []))]));
    }

    /** @return array<string, Tensor> */
    public function tensors(Dataset $data): array
    {
        $tensors = [];
        foreach ($this->inputs as $input => $names) {
            $columns = $data->select($names);
            $tensors[$input] = is_string($names) ? self::vector($columns, $names) : self::matrix($columns);
        }
        return $tensors;
    }

    private static function vector(Dataset $column, string $name): Tensor
    {
        $type = $column->schema()[$name];
        if ($type === 'sparse') {
            return $column->samples();
        }
        if ($type === 'string' || $type === 'date') {
            throw new DTypeException("the column '{$name}' has type {$type}; encode it as numbers, or use a collateFn");
        }
        $missing = count($column) - count($column->dropMissing());
        if ($missing > 0) {
            throw new ArgumentException("the column '{$name}' is missing in {$missing} of the rows; drop or fill them");
        }
        $vector = Tables::labels($column->source()->frame(), $name);
        return $type === 'bool' ? $vector->bool() : $vector;
    }
}
