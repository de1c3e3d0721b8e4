<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Dataset;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\Schema;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Tables;

/**
 * Reads a dataset as the training set was read: columns are matched by name, and classes get the same numbers.
 *
 * @internal
 */
final class DatasetEncoder
{
    private readonly Schema $schema;

    /** Null unless the training labels were text. */
    public readonly ?LabelEncoder $classes;

    public function __construct(Dataset $train)
    {
        $this->schema = Schema::of($train);
        $classes = $train->classes();
        $this->classes = $classes === null ? null : new LabelEncoder($classes);
    }

    /** The samples without their labels, which may be missing or unknown when predicting. */
    public function samples(Dataset $data): Dataset
    {
        return $this->columns(self::unlabelled($data));
    }

    /** @param bool $keepsColumns whether a table stays one, so that each column keeps its type */
    public function encode(Dataset $data, bool $keepsColumns = false): Dataset
    {
        $source = $data->source();
        if ($source instanceof TensorSource && $source->classes === null) {
            return $this->columns($data);
        }
        $data = $this->columns($this->schema->conformLabel($data));
        $labels = $data->label() === null ? null : $this->classes?->encode($data);
        if ($labels === null) {
            return $data;
        }
        [$samples, $label] = [self::unlabelled($data), (string) $data->label()];
        // A sparse table stays one, and is made dense a batch at a time.
        return Dataset::of(
            ($keepsColumns || $this->schema->isSparse()) && $source instanceof FrameSource
                ? new FrameSource(
                    Tables::join($samples->source()->frame(), Tables::fromMatrix($labels->unsqueeze(1), [$label])),
                    $label,
                )
                : new TensorSource($data->samples(), $labels, $data->source()->tensors()->names, $label),
        );
    }

    /** Tensors without names go by position, and may differ in shape, as texts of another length do. */
    private function columns(Dataset $data): Dataset
    {
        $source = $data->source();
        $hasNames = !$source instanceof TensorSource || $source->names !== null;
        return $hasNames && $this->schema->types !== null ? $this->schema->conform($data) : $data;
    }

    private static function unlabelled(Dataset $data): Dataset
    {
        [$source, $label] = [$data->source(), $data->label()];
        return $label === null || $source instanceof TensorSource ? $data : $data->drop($label);
    }
}
