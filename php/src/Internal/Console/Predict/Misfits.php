<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Predict;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\Format;
use Talario\Internal\Console\ModelFolder;
use Talario\Internal\Data\Extents;
use Talario\Internal\Encodings;
use Talario\Internal\Tables;
use Talario\Transformers\TfidfVectorizer;

/**
 * Finds the columns of a file that are so unlike those in training that a model would answer without them, or wrongly.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of column has its own check.
 */
final class Misfits
{
    /** In fewer rows, an empty cell or a new category is ordinary. */
    private const FEWEST_ROWS = 3;

    /** Among more categories than this, new ones are common, and it takes this many rows to tell. */
    private const FEW_CATEGORIES = 100;
    private const MANY_ROWS = 30;

    /** Numbers that all differ from those in training by this factor are in another unit. */
    private const FACTOR = 10;

    /** @param Dataset $samples read as in training */
    public static function expectNone(ModelFolder $saved, Dataset $samples, string $path): void
    {
        [$faults, $trained, $steps] = [[], $saved->extents(), $saved->steps()];
        $needed = count($samples) < self::FEWEST_ROWS ? [] : $saved->schema()->types ?? [];
        $categories = self::categories($steps);
        foreach (array_intersect_key(Extents::of($samples), $needed) as $name => $extent) {
            $cells = $samples->select([$name]);
            $fault = match (true) {
                $extent[0] === 1.0 => (($trained[$name][0] ?? 0) ** count($samples)) < 0.001
                    ? 'is empty in every row'
                    : null,
                $needed[$name] === 'string' => self::ofText(
                    $cells->dropMissing(),
                    (string) $name,
                    $categories[$name] ?? null,
                    $steps,
                ),
                default => self::ofNumbers($extent, $trained[$name] ?? []),
            };
            if ($fault !== null) {
                $faults[] = "column '{$name}' {$fault}";
            }
        }
        if ($faults !== []) {
            $more = count($faults) > 5 ? '; and so do ' . (count($faults) - 5) . ' more' : '';
            throw new ArgumentException(
                "{$path} does not fit the model: "
                . implode('; ', array_slice($faults, 0, 5))
                . "{$more}. Correct the file, or pass --force",
            );
        }
    }

    /**
     * @param ?list<bool|int|float|string> $known
     * @param list<object> $steps
     */
    private static function ofText(Dataset $cells, string $name, ?array $known, array $steps): ?string
    {
        if ($known === null || $known === []) {
            return count($cells) >= self::MANY_ROWS && self::hasNoTerms($cells, $name, $steps)
                ? 'has no word that the model knows'
                : null;
        }
        $positions = $cells->withFrame(Encodings::positions($cells->source()->frame(), $name, $known, count($known)));
        $isUnseen = Tables::labels($positions->source()->frame(), $name)->eq(count($known));
        [$unseen, $areFew] = [(int) $isUnseen->sum()->item(), count($known) <= self::FEW_CATEGORIES];
        $isMisfit = $unseen === count($cells)
            ? $unseen >= ($areFew ? self::FEWEST_ROWS : self::MANY_ROWS)
            : $areFew && $unseen >= max(self::MANY_ROWS, 0.9 * count($cells));
        return $isMisfit
            ? sprintf(
                'has %s categories that the model has not seen, such as %s, where it knows %s',
                $unseen === count($cells) ? 'only' : 'mostly',
                Format::list($cells->take($isUnseen->nonzero()->flatten())->head(100)->distinct($name), 3),
                Format::list($known, 3),
            )
            : null;
    }

    /**
     * @param list<float> $extent
     * @param list<float> $trained
     */
    private static function ofNumbers(array $extent, array $trained): ?string
    {
        if (count($extent) < 3 || count($trained) < 3) {
            return null;
        }
        [
            [$least,        $most],
            [$leastTrained, $mostTrained],
        ] = [self::magnitudes($extent), self::magnitudes($trained)];
        return (
            $mostTrained > 0 && $least > (self::FACTOR * $mostTrained) || (self::FACTOR * $most) < $leastTrained
                ? vsprintf('is from %s to %s, and was from %s to %s in training', array_map(Format::brief(...), [
                    ...array_slice($extent, 1),
                    ...array_slice($trained, 1),
                ]))
                : null
        );
    }

    /**
     * @param list<float> $extent
     * @return array{float, float} the least and the greatest absolute value that it allows
     */
    private static function magnitudes(array $extent): array
    {
        return [max(0.0, $extent[1], -$extent[2]), max(-$extent[1], $extent[2])];
    }

    /** @param list<object> $steps */
    private static function hasNoTerms(Dataset $cells, string $name, array $steps): bool
    {
        foreach ($steps as $step) {
            $vocabularies = $step instanceof TfidfVectorizer ? $step->vocabulary() : [];
            if ($step instanceof TfidfVectorizer && array_key_exists($name, $vocabularies)) {
                $texts = array_fill_keys(array_keys($vocabularies), 'string');
                $rows = array_map(static fn(mixed $cell): array => array_fill_keys(
                    array_keys($texts),
                    $cell,
                ), $cells->head(500)->column($name));
                return (
                    array_diff($step->transform(Dataset::fromRows($rows, types: $texts))->column($name), ['{}']) === []
                );
            }
        }
        return false;
    }

    /**
     * @param list<object> $steps
     * @return array<array-key, list<bool|int|float|string>> by column
     */
    private static function categories(array $steps): array
    {
        $categories = [];
        foreach ($steps as $step) {
            if (method_exists($step, 'categories')) {
                /** @var array<array-key, list<bool|int|float|string>> $own */
                $own = $step->categories();
                $categories += $own;
            }
        }
        return $categories;
    }
}
