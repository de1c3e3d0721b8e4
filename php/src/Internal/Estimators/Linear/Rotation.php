<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Dataset;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Encodings;
use Talario\Internal\Estimators\Base\Features;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Rotates dense columns onto their principal axes, in float64. An L2 penalty is the same on any orthogonal axes.
 *
 * Where columns nearly depend on each other, as a start and an end time do, the signal may lie in their small
 * difference. After the rotation that difference is a column of its own, so float32 does not round it away.
 *
 * @internal
 */
final class Rotation
{
    /**
     * Columns are nearly dependent if some axis has this many times less variance than the columns that it combines.
     */
    private const FLAT = 1e4;

    /** @param list<list<float>> $axes each with a number for each column */
    private function __construct(
        private readonly array $axes,
    ) {}

    /**
     * The axes of a dataset that has more rows than columns, or null if its columns do not need them.
     *
     * @param float $penalty as a variance: the penalty's curvature relative to that of the loss
     * @param bool $centred false for a model that has no intercept, to which the distance from 0 matters
     */
    public static function fit(Dataset $data, float $penalty, bool $centred): ?self
    {
        // Any orthogonal axes give the same optimum, so a sample of the rows is enough to find good ones.
        $step = 1 + intdiv(count($data), 256 + (8 * $data->source()->width()));
        $sample = Features::table(Dataset::of($data->source()->take(Tensor::arange(0, count($data), $step))));
        if (!$centred) {
            // Together with their negatives, the rows have a mean of 0.
            $columns = array_keys(Frames::schema($sample));
            $over = static fn(float $sign): Handle => Encodings::rescale($sample, array_fill_keys($columns, [
                0.0,
                $sign,
                0.0,
            ]));
            $sample = Frames::concat($over(1.0), [$over(-1.0)]);
        }
        ['axes' => $axes, 'variances' => $variances, 'means' => $means] = Statistics::principalComponents(
            $sample,
            null,
        );
        $columnVariances = self::combine(array_map(self::squares(...), $axes), $variances);
        $flatness = 0.0;
        foreach ($axes as $at => $axis) {
            $expected = self::dot(self::squares($axis), $columnVariances);
            $flatness = max($flatness, $expected / ($variances[$at] + $penalty + PHP_FLOAT_MIN));
        }
        if ($flatness < self::FLAT) {
            return null;
        }
        // An axis with nothing but rounding errors on it would be scaled up to look like a column.
        $rounding = Features::areFloat32($data) ? 2e-7 : 1e-13;
        $sizes = array_map(
            static fn(float $mean, float $variance): float => $mean ** 2 + $variance,
            $means,
            $columnVariances,
        );
        $rotated = (new self($axes))
            ->apply($data)
            ->source()
            ->frame();
        $kept = [];
        foreach ($axes as $at => $axis) {
            [$mean, $std] = Statistics::moments($rotated, "axis{$at}");
            if (hypot($centred ? 0 : $mean, $std) > ($rounding * sqrt(self::dot(self::squares($axis), $sizes)))) {
                $kept[] = $axis;
            }
        }
        return $kept === [] ? null : new self($kept);
    }

    public static function fromSaved(Saved $saved): self
    {
        $axis = static fn(mixed $axis): array => TypeCheck::floats(TypeCheck::like($axis, [], 'an axis'), 'an axis');
        return new self(array_map($axis, array_values($saved->like('axes', []))));
    }

    /** @return array<string, mixed> */
    public function toSaved(): array
    {
        return ['axes' => $this->axes];
    }

    /** A table with a column for each axis, and no label. */
    public function apply(Dataset $data): Dataset
    {
        $table = Features::table($data);
        $names = array_map(static fn(int $at): string => "axis{$at}", array_keys($this->axes));
        $origin = array_fill(0, count($this->axes[0] ?? []), 0.0);
        $rotated = Encodings::project(
            $table,
            array_keys(Frames::schema($table)),
            $origin,
            array_combine($names, $this->axes),
        );
        return Dataset::of(new FrameSource($rotated, null));
    }

    /**
     * @param list<float> $coefficients for the axes
     * @return list<float> for the columns
     */
    public function revert(array $coefficients): array
    {
        return self::combine($this->axes, $coefficients);
    }

    /**
     * @param list<list<float>> $vectors
     * @param list<float> $factors one for each
     * @return list<float>
     */
    private static function combine(array $vectors, array $factors): array
    {
        return array_map(static fn(int $at): float => self::dot(
            array_column($vectors, $at),
            $factors,
        ), array_keys($vectors[0]));
    }

    /**
     * @param array<array-key, float> $left
     * @param array<array-key, float> $right
     */
    private static function dot(array $left, array $right): float
    {
        $sum = 0.0;
        foreach ($left as $at => $value) {
            $sum += $value * $right[$at];
        }
        return $sum;
    }

    /**
     * @param list<float> $values
     * @return list<float>
     */
    private static function squares(array $values): array
    {
        return array_map(static fn(float $value): float => $value * $value, $values);
    }
}
