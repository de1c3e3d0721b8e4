<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Encodings;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Lets a model of two classes such as `yes` and `no` take labels that say the same in another way, such as 1 and 0.
 *
 * @internal
 */
final class TruthLabels
{
    /** @param Dataset $labels a table of the label alone, as text */
    public static function respell(Dataset $labels, LabelEncoder $encoder): Dataset
    {
        $truths = count($encoder) === 2 ? array_map(self::truth(...), $encoder->names) : [];
        if ($truths !== [false, true] && $truths !== [true, false]) {
            return $labels;
        }
        $name = (string) $labels->label();
        /** @var list<string> $found */
        $found = $labels->distinct($name);
        $spelled = $found;
        foreach (array_keys($encoder->positions($found), null, true) as $at) {
            // A new letter such as N may be a third class, beside T and F.
            $truth = preg_match('/^[a-z]$/iD', $found[$at]) === 1 ? null : self::truth($found[$at]);
            $spelled[$at] = $truth === null ? $found[$at] : $encoder->names[$truth === $truths[0] ? 0 : 1];
        }
        if ($spelled === $found) {
            return $labels;
        }
        $all = LabelEncoder::sorted($spelled);
        $places = Tables::labels(Encodings::positions($labels->source()->frame(), $name, $found, null), $name);
        $numbers = Tensor::from($all->positions($spelled))[$places];
        return $labels->withFrame(Tables::fromMatrix($numbers->unsqueeze(1), [$name], $all->names));
    }

    /** What a column of the type `bool` makes of the text, or null if it refuses it. */
    private static function truth(string $text): ?bool
    {
        try {
            /** @var ?bool */
            return Dataset::fromRows([['cell' => $text]], types: ['cell' => 'bool'])->column('cell')[0];
        } catch (ArgumentException) {
            return null;
        }
    }
}
