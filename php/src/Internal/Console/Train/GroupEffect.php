<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Internal\Splits;
use Talario\Tensor;

/**
 * How alike the labels are among the rows that share a value of some column, which is what a random split would leak.
 *
 * @internal
 */
final class GroupEffect
{
    /** Von Neumann's ratio is 2 for unrelated neighbours, and 0 for a smooth curve. */
    private const ROUGH = 1.4;

    /** The intraclass correlation: 1 if each value has one label, and about 0 if the value tells nothing. */
    public readonly float $strength;

    /** Whether neighbouring values have unrelated labels, as ids do and measurements do not. */
    public readonly bool $isRough;

    /** Whether the rows of each value follow each other. */
    public readonly bool $isInBlocks;

    /** Whether the rows that repeat a value are enough to tell, and no value dominates them. */
    public readonly bool $isEvident;

    public function __construct(Dataset $data, string $column)
    {
        $rows = $data->select([$column, (string) $data->label()])->dropMissing($column);
        $groups = Splits::numbers($rows->select($column)->source()->frame());
        // Ranks serve for classes and numbers alike, and no outlier sways them.
        $ranks = Splits::numbers($rows->source()->labelFrame());
        [$labels, $sizes] = [
            $ranks->float()->sub($ranks->float()->mean()),
            self::sums($groups, Tensor::onesLike($groups)),
        ];
        $means = self::sums($groups, $labels)->div($sizes);
        $repeats = count($rows) - count($sizes);
        $within = self::squares($labels->sub($means->indexSelect(0, $groups))) / max(1, $repeats);
        $this->strength = 1 - (($within * count($rows)) / max(self::squares($labels), 1e-9));
        $this->isRough =
            self::squares($means['1:']->sub($means[':-1']))
            > (self::ROUGH * self::squares($means->sub($means->mean())));
        $this->isInBlocks = (int) $groups['1:']->ne($groups[':-1'])->sum()->item() === (count($sizes) - 1);
        $unusual = 1 - ((int) self::sums($ranks, Tensor::onesLike($ranks))->amax()->item() / count($rows));
        $this->isEvident = ($repeats * $unusual) >= 8 && (4 * (int) $sizes->amax()->item()) <= count($rows);
    }

    private static function sums(Tensor $groups, Tensor $values): Tensor
    {
        return Tensor::zeros([(int) $groups->amax()->item() + 1], $values->dtype(), 'cpu')->indexAdd_(
            0,
            $groups,
            $values,
        );
    }

    private static function squares(Tensor $values): float
    {
        return (float) $values->square()->sum()->item();
    }
}
