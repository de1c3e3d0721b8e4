<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;

/**
 * Finds the texts in a list that are spellings of one another.
 *
 * @internal
 */
final class Spellings
{
    /**
     * Keeps one Unicode form of each text: the composed one if it is there, and otherwise the first.
     *
     * @param array<int, string> $texts
     * @return list<string>
     */
    public static function merged(array $texts): array
    {
        [$texts, $merged] = [array_values($texts), []];
        foreach (Tables::normalForms($texts) as $at => [$composed]) {
            $merged[$composed] = $texts[$at] === $composed ? $composed : $merged[$composed] ?? $texts[$at];
        }
        return array_values($merged);
    }

    /**
     * The different texts in some lists. Spellings that differ in case stay apart only if one list has two of them.
     *
     * @param list<list<string>> $lists
     * @return list<string>
     */
    public static function union(array $lists): array
    {
        $keptApart = array_merge(...array_merge(...array_map(
            self::caseVariants(...),
            array_map(self::merged(...), $lists),
        )));
        $keptApart = array_flip(array_column(Tables::normalForms($keptApart), 1));
        [$texts, $union] = [self::merged(array_merge(...$lists)), []];
        foreach (Tables::normalForms($texts) as $at => [, $folded]) {
            $union[array_key_exists($folded, $keptApart) ? "text {$at}" : "folded {$folded}"] ??= $texts[$at];
        }
        return array_values($union);
    }

    /**
     * @param list<string> $texts
     * @return list<non-empty-list<string>> each group of two or more that differ only in case
     */
    public static function caseVariants(array $texts): array
    {
        $groups = [];
        foreach (Tables::normalForms($texts) as $at => [, $folded]) {
            $groups[$folded][] = $texts[$at];
        }
        return array_values(array_filter($groups, static fn(array $group): bool => count($group) > 1));
    }

    /**
     * 'Bad' and 'bad' may be a typo or two classes, and only the user knows which.
     *
     * @param list<string> $new labels
     * @param list<string> $old classes that are known already, and may differ only in case
     */
    public static function expectNoCaseVariants(string $column, array $new, array $old): void
    {
        foreach (self::caseVariants([...$old, ...$new]) as $variants) {
            if (array_diff($variants, $old) !== []) {
                throw new ArgumentException(sprintf(
                    'the labels %s differ only in case; list the classes with withLabel(%s, classes: [...]): '
                    . 'one spelling of each merges them, and all spellings keep them apart',
                    Show::value($variants),
                    Show::value($column),
                ));
            }
        }
    }
}
