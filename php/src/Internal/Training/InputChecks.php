<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Layers\Lookup;
use Talario\Internal\Loading\ArraySamples;
use Talario\Internal\Loading\Columns;
use Talario\Internal\Loading\EpochSeed;
use Talario\Internal\Loading\Samples;
use Talario\NN\Module;

/**
 * Refuses data that a model would take without an error, but not as the user meant it.
 *
 * @internal
 */
final class InputChecks
{
    /** To a model that looks ids up, a rounded one is another's. To other models, it is a quantity that is nearly right. */
    public static function expectExactIds(Module $model, Dataset $data, ?DatasetEncoder $encoder, string $subject): void
    {
        $looksUp = array_filter($model->modules(), static fn(Module $layer): bool => $layer instanceof Lookup) !== [];
        $name = $looksUp ? Columns::rounded($encoder?->samples($data) ?? $data) : null;
        if ($name !== null) {
            throw new ArgumentException(
                "{$subject} has integers past 2^24 in the column '{$name}'. As one float32 matrix, distinct ids would"
                . ' become equal, and the model has an embedding. To keep them int64, give forward a parameter for each'
                . " column, or pass a DataLoader with columns:. If they are no ids, cast(['{$name}' => 'float'])",
            );
        }
    }

    /** Where no labels are needed, `[0.5, 1.5]` may be two features, or an input and a label that would be dropped. */
    public static function expectNoRowsOfNumbers(Module $model, mixed $data, string $subject): void
    {
        $samples = count((new ForwardSignature($model))->names) === 1 ? Samples::find($data) : null;
        /** @var mixed $first */
        $first =
            $samples instanceof ArraySamples && count($samples) > 0
                ? EpochSeed::fixed(static fn(): mixed => $samples->sample(0))
                : null;
        if (
            is_array($first)
            && array_is_list($first)
            && count($first) > 1
            && array_filter($first, is_numeric(...)) === $first
        ) {
            throw new ArgumentException(
                "{$subject} has samples that are lists of numbers. If those are features, pass Tensor::from(\$rows)."
                . ' If they are an input and its label, pass a DataLoader of them',
            );
        }
    }
}
