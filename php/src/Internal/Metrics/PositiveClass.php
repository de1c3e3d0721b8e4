<?php

declare(strict_types=1);

namespace Talario\Internal\Metrics;

use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Show;

/**
 * Chooses the class that a binary metric is about. Text never shows which that is, so the user must say.
 *
 * @internal
 */
final class PositiveClass
{
    /**
     * The class number of the given label, by default 1 or true. It is -1 if all rows have one other class.
     */
    public static function number(Arguments $arguments, LabelEncoder $encoder, bool|int|float|string|null $given): int
    {
        if ($given === null && is_string($encoder->classes[0])) {
            throw $arguments->error("say which of the labels {$encoder} is positive, with posLabel");
        }
        $label = $arguments->label('posLabel', $given ?? (is_bool($encoder->classes[0]) ? true : 1));
        $number = $encoder->positions([$label])[0];
        if ($number === null && count($encoder) > 1) {
            throw $arguments->error(
                'posLabel is ' . Show::value($label) . ", which is not one of the labels {$encoder}",
            );
        }
        return $number ?? -1;
    }

    /** The greater of two numbers or booleans, or else null. A lone class must be 0, 1, -1, true or false. */
    public static function greater(Arguments $arguments, LabelEncoder $encoder): bool|int|float|null
    {
        if (count($encoder) === 1 && !in_array($encoder->classes[0], [0, 1, -1, true, false], true)) {
            throw $arguments->error("actual has only the class {$encoder}; name the positive one with posLabel");
        }
        $greater = $encoder->classes[1] ?? null;
        return is_string($greater) ? null : $greater;
    }
}
