<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Dataset;
use Talario\Internal\Data\RowReader;
use Talario\Internal\Data\Schema;
use Talario\Tensor;

/**
 * LightGBM saves the column `floor area` as `floor_area`. This gives such columns their names back, from the input.
 *
 * @internal
 */
final class Underscores
{
    /**
     * The schema with the input's names, or the same object if it has them already.
     *
     * @param Dataset|Tensor|array<array-key, mixed> $samples
     */
    public static function restore(Schema $schema, Dataset|Tensor|array $samples): Schema
    {
        $given = match (true) {
            $samples instanceof Dataset => $samples->schema(),
            is_array($samples) && $samples !== [] => RowReader::cells($samples[array_key_first($samples)], 1),
            default => [],
        };
        [$types, $names] = [$schema->types ?? [], []];
        foreach (array_keys(array_diff_key($given, $types)) as $name) {
            $saved = strtr((string) $name, ' ', '_');
            if (array_key_exists($saved, $types) && !array_key_exists($saved, $given)) {
                // If two names fit, neither is taken.
                $names[$saved] = array_key_exists($saved, $names) ? $saved : $name;
            }
        }
        if ($names === []) {
            return $schema;
        }
        $renamed = array_map(static fn(int|string $saved): int|string => array_key_exists($saved, $names)
            ? $names[$saved]
            : $saved, array_keys($types));
        return Schema::fromSaved(['schema' => array_combine($renamed, $types)] + $schema->toSaved());
    }
}
