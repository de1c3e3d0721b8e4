<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Dataset;
use Talario\Exception\ShapeException;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * The columns that a model was fitted on: their names and types, and the format that each was read in, such as its
 * decimal mark. All later input is read in the same way.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Rows, tables and tensors each take a few branches.
 */
final class Schema
{
    /**
     * @param ?array<array-key, string> $types of each column but the label, or null if the columns have no names
     * @param ?array<array-key, mixed> $formats by column, or null for a model that was saved without them
     * @param ?list<int> $shape of one sample, if later input must have it
     * @param ?self $label the label's column alone
     */
    private function __construct(
        public readonly ?array $types,
        private readonly ?array $formats = null,
        public readonly ?array $shape = null,
        private readonly ?self $label = null,
    ) {}

    /** @param ?list<int|string> $columns by default, all but the label */
    public static function of(Dataset $data, ?array $columns = null): self
    {
        [$source, $label] = [$data->source(), $data->label()];
        if ($columns !== null) {
            return new self($data->select($columns)->schema(), $source->formats($columns));
        }
        $shape = $source instanceof TensorSource ? array_slice($source->samples->shape(), 1) : [$source->width()];
        $types = self::featureTypes($source);
        return (
            $types === null
                ? new self(null, [], $shape)
                : new self(
                    $types,
                    $source->formats(array_keys($types)),
                    $shape,
                    $label === null
                        ? null
                        : new self([$label => $source->schema()[$label]], $source->formats([$label])),
                )
        );
    }

    /** @param array<array-key, mixed> $saved which may have other keys too */
    public static function fromSaved(array $saved): self
    {
        $part = static fn(string $key): ?array => (
            ($saved[$key] ?? null) === null ? null : TypeCheck::like($saved[$key], [], $key)
        );
        /** @var ?array<array-key, string> $types */
        [$types, $formats, $shape, $label] = array_map($part, ['schema', 'formats', 'shape', 'label']);
        Tables::checkSchema($types ?? [], $formats);
        $size = static fn(mixed $size): int => TypeCheck::count($size, 'shape');
        return new self(
            $types,
            $formats,
            $shape === null ? null : array_map($size, array_values($shape)),
            $label === null ? null : self::fromSaved($label),
        );
    }

    /** @return array<string, mixed> */
    public function toSaved(): array
    {
        $parts = ['formats' => $this->formats, 'shape' => $this->shape, 'label' => $this->label?->toSaved()];
        return ['schema' => $this->types, ...array_filter($parts, is_array(...))];
    }

    /**
     * The model's columns in its order, and a dataset's label.
     *
     * @param Dataset|Tensor|iterable<mixed> $input
     */
    public function conform(Dataset|Tensor|iterable $input): Dataset
    {
        $isNested = is_array($input) && $input !== [] && count($this->shape ?? []) > 1;
        $input = $isNested ? Tensor::from($input) : $input;
        $data = match (true) {
            $input instanceof Dataset => $this->select($input),
            $input instanceof Tensor => $this->select(Dataset::fromTensors($input)),
            default => $this->readRows($input),
        };
        [$given, $wanted] = [$data->source()->width(), array_product($this->shape ?? [])];
        if ($this->shape !== null && $given !== $wanted && count($data) > 0) {
            throw new ShapeException("the model was fitted on rows of {$wanted} numbers, and these have {$given}");
        }
        return $data;
    }

    /** The dataset with the model's columns read as in training. Its other columns stay as they are. */
    public function cast(Dataset $data): Dataset
    {
        $data = Headers::rename($this->types ?? [], $data);
        $frame = Tables::conform($data->source()->frame(), $this->types ?? [], $this->formats);
        return $frame === null ? $data : Dataset::of(new FrameSource($frame, $data->label()));
    }

    /** The dataset with its label read as the training label was. The two need not have the same name. */
    public function conformLabel(Dataset $data): Dataset
    {
        [$source, $name, $label] = [$data->source(), $data->label(), $this->label];
        $isNumbered = $source instanceof TensorSource && ($source->names === null || $source->classes !== null);
        if ($name === null || $label === null || $isNumbered) {
            return $data;
        }
        $formats = array_combine(array_fill(0, count($label->formats ?? []), $name), $label->formats ?? []);
        $labels = Tables::conform($source->labelFrame(), [$name => (string) current($label->types ?? [])], $formats);
        return $labels === null ? $data : $data->withFrame(Tables::join($source->frame(), $labels));
    }

    /** A table of these columns and no rows. */
    public function empty(): Dataset
    {
        return $this->readRows([]);
    }

    public function isSparse(): bool
    {
        return in_array('sparse', $this->types ?? [], strict: true);
    }

    /**
     * @param list<float> $values one for each number in a row
     * @return array<array-key, float> keyed by column, if each has a name
     */
    public function keyed(array $values): array
    {
        return $this->types === null || $this->isSparse() ? $values : array_combine(array_keys($this->types), $values);
    }

    /** @return ?array<array-key, string> null for tensors whose columns have no names */
    private static function featureTypes(Source $source): ?array
    {
        return $source instanceof TensorSource && $source->names === null
            ? null
            : array_diff_key($source->schema(), array_flip((array) ($source->label() ?? [])));
    }

    /** @param iterable<mixed> $rows */
    private function readRows(iterable $rows): Dataset
    {
        $few = is_array($rows) && $this->types !== null
            ? Tables::conformFewRows($rows, $this->types, $this->formats)
            : null;
        if ($few !== null) {
            return Dataset::of(new FrameSource($few, null));
        }
        $rows = $this->types === null ? RowReader::inOneOrder($rows) : $rows;
        $builder = RowReader::read($rows, Tables::begin([]), $this->types);
        $types = $this->types ?? array_fill_keys(Tables::keys($builder), 'float');
        return Dataset::of(new FrameSource(Tables::conformRows($builder, $types, $this->formats), null));
    }

    private function select(Dataset $data): Dataset
    {
        if ($this->types === null) {
            return $data;
        }
        [$source, $names] = [$data->source(), array_keys($this->types)];
        $own = self::featureTypes($source);
        if ($own === null && count($names) === $data->samples()->size(-1)) {
            // Plain tensors have the model's columns in its order. Their label needs a name that no column has.
            $names = array_map(strval(...), $names);
            $label = str_repeat('_', max(array_map(strlen(...), [...$names, '']))) . 'label';
            return Dataset::of(new TensorSource($data->samples(), $data->labels(), $names, $label));
        }
        if (
            $source instanceof TensorSource
            && Tables::isConforming($source->provenance, $own ?? [], $this->types, $this->formats)
        ) {
            return $data;
        }
        $data = $this->cast($data);
        return (
            array_keys($own ?? []) === $names
                ? $data
                : $data->select(array_unique([...$names, ...((array) ($data->label() ?? []))]))
        );
    }
}
