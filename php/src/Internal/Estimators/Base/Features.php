<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Talario\Dataset;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Frames;
use Talario\Internal\Geometry;
use Talario\Internal\Handle;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * A dataset's columns without its label.
 *
 * @internal
 */
final class Features
{
    /** The most columns that a table can have beside its label. */
    private const MAX_COLUMNS = 99_999;

    /** As the dataset holds them: a table, or a tensor of finite numbers. A table is checked when it is converted. */
    public static function of(Dataset $data): Handle|Tensor
    {
        [$source, $label] = [$data->source(), $data->label()];
        return match (true) {
            $source instanceof TensorSource => self::finite($source->samples->detach()),
            $label === null => $source->frame(),
            default => Frames::drop($source->frame(), [$label]),
        };
    }

    /** As a table. A tensor gives a column for each feature, or one sparse column if that would be too many columns. */
    public static function table(Dataset $data): Handle
    {
        $features = self::of($data);
        if (!$features instanceof Tensor) {
            return $features;
        }
        $matrix = $features->reshape([count($features), -1]);
        // With the label's name as their prefix, none of these names can be the label's.
        $name = static fn(int $at): string => "{$data->label()}{$at}";
        return $matrix->size(1) > self::MAX_COLUMNS
            ? Geometry::toTable(Geometry::fromMatrix($matrix), $name(1))
            : Tables::fromMatrix($matrix, array_map($name, range(1, $matrix->size(1))));
    }

    public static function areSparse(Dataset $data): bool
    {
        return !$data->source() instanceof TensorSource && in_array('sparse', $data->schema(), strict: true);
    }

    /** Whether they are a tensor that float32 holds exactly. */
    public static function areFloat32(Dataset $data): bool
    {
        $source = $data->source();
        return $source instanceof TensorSource && $source->samples->dtype() !== DType::Int64;
    }

    private static function finite(Tensor $samples): Tensor
    {
        // The sum is the cheaper check, but it may only have overflowed.
        if (!is_finite((float) $samples->sum()->item()) && !$samples->isfinite()->all()->item()) {
            $cells = $samples->reshape([count($samples), -1]);
            /** @var array{int, int} $place */
            $place = $cells->isfinite()->logicalNot()->nonzero()[0]->toArray();
            throw new ArgumentException(sprintf(
                'in row %d, column %d is %s; use a SimpleImputer, or drop such rows',
                $place[0] + 1,
                $place[1] + 1,
                Show::value($cells[$place[0]][$place[1]]->item()),
            ));
        }
        return $samples;
    }
}
