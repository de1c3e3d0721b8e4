<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\ColumnSummary;

/**
 * Whether `train` fits a classifier or a regressor.
 *
 * @internal
 */
enum LearningTask: string
{
    case Classification = 'classification';
    case Regression = 'regression';

    /** A numeric label with at most this many distinct values, by its type, may be classes. */
    private const FEW = ['int' => 20, 'float' => 2];

    /** More whole numbers in a row than this are a quantity, however often each occurs. */
    private const MOST_LEVELS = 12;

    /** @param ?string $wanted the user's choice */
    public static function of(Dataset $data, ?string $wanted): self
    {
        $label = ColumnSummary::all($data->select((string) $data->label()))[0];
        $subject = "the label '{$label->name}'";
        $isFew = $label->distinct <= (self::FEW[$label->type] ?? INF) && !$label->isVaried(0.5);
        return match (true) {
            $label->distinct < 2 => throw new ArgumentException(
                "{$subject} never varies, so there is nothing to learn",
            ),
            $wanted === self::Regression->value && !$label->isNumeric() => throw new ArgumentException(
                "regression predicts numbers, and {$subject} has type {$label->type}",
            ),
            $wanted !== null => self::from($wanted),
            $label->isNumeric() => $label->distinct === 2 || $isFew && !self::isCount($label, $data)
                ? self::Classification
                : self::Regression,
            $label->distinct > self::FEW['int'] && !$isFew => throw new ArgumentException(
                "{$subject} is not numbers, and has {$label->distinct} different values in {$label->present} rows; "
                . 'if they are classes, pass --task=classification',
            ),
            default => self::Classification,
        };
    }

    /** By its name, or else by its shape: a count has few gaps, and thins out as it grows. */
    private static function isCount(ColumnSummary $label, Dataset $data): bool
    {
        if (ColumnName::Classes->fits($label->name) || ColumnName::Count->fits($label->name)) {
            return !ColumnName::Classes->fits($label->name);
        }
        $classes = new ClassShares($data);
        [$values, $shares] = [$classes->encoder->classes, $classes->shares];
        ksort($shares);
        [$shares, $middle] = [array_values($shares), intdiv(count($values), 2)];
        $tail = array_slice($shares, (int) array_search(max([0.0, ...$shares]), $shares, true));
        $rises = array_sum(array_map(
            static fn(float $a, ?float $b): float => max(0, ($b ?? 0) - $a),
            $tail,
            array_slice($tail, 1),
        ));
        $hasFewGaps = ((float) $values[$middle] - (float) $values[0]) <= (1.5 * $middle);
        $thinsOut = (4 * $tail[count($tail) - 1]) < $tail[0] && $rises < ($tail[0] / 4);
        return $hasFewGaps && (count($values) > self::MOST_LEVELS || count($values) > 3 && $thinsOut);
    }
}
