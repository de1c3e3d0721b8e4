<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Dataset;
use Talario\Internal\Encodings;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * What a model needs of the data that it is given.
 *
 * @internal
 */
final class Intake
{
    /**
     * The type of each column but the label, or null for tensors whose columns have no names.
     *
     * @return ?array<array-key, string>
     */
    public static function schema(Dataset $data): ?array
    {
        $source = $data->source();
        if ($source instanceof TensorSource && $source->names === null) {
            return null;
        }
        $label = $source->label();
        return array_diff_key($source->schema(), $label === null ? [] : [$label => true]);
    }

    /**
     * The schema's columns in its order, and a dataset's label.
     *
     * @param Dataset|Tensor|iterable<mixed> $input
     * @param ?array<array-key, string> $schema
     */
    public static function dataset(Dataset|Tensor|iterable $input, ?array $schema): Dataset
    {
        $data = $input instanceof Tensor ? Dataset::fromTensors($input) : $input;
        if ($schema === null) {
            return $data instanceof Dataset ? $data : Dataset::fromRows($data);
        }
        $mould = new Mould($schema);
        return $mould->shape($data instanceof Dataset ? $data : $mould->read($data));
    }

    /** How many numbers a row stands for. */
    public static function width(Dataset $data): int
    {
        return $data->source()->width();
    }

    /** The labels, without making a tensor of the samples. */
    public static function labels(Dataset $data): Tensor
    {
        $source = $data->source();
        return $source instanceof TensorSource && $source->labels !== null
            ? $source->labels
            : Tables::labels($source->labelFrame(), (string) $source->label(), $data->classes());
    }

    /**
     * With each label replaced by its position among the classes.
     *
     * @param list<bool|int|float|string> $classes
     */
    public static function classIndices(Dataset $data, array $classes): Dataset
    {
        $labels = Frames::cast(
            $data->source()->labelFrame(),
            is_string($classes[0] ?? null) ? [(string) $data->label() => 'string'] : [],
        );
        return self::relabelled($data, Encodings::positions($labels, (string) $data->label(), $classes));
    }

    public static function floatLabels(Dataset $data): Dataset
    {
        $source = $data->source();
        return (
            $source instanceof TensorSource && $source->labels !== null && $source->classes === null
                ? Dataset::of(
                    new TensorSource($source->samples, $source->labels->float(), $source->names, $source->labelName),
                )
                : self::relabelled($data, Frames::cast($source->labelFrame(), [(string) $data->label() => 'float']))
        );
    }

    private static function relabelled(Dataset $data, Handle $labels): Dataset
    {
        [$source, $label] = [$data->source(), (string) $data->label()];
        return $source instanceof TensorSource
            ? Dataset::of(new TensorSource($source->samples, Tables::labels($labels, $label), $source->names, $label))
            : $data->withFrame(Tables::join($source->frame(), $labels));
    }
}
