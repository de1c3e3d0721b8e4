<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

/**
 * Covers a text with passages that each fit an embedder. They overlap, so that a sentence is whole in one of them.
 *
 * @internal
 */
final class Chunker
{
    /**
     * @param int $size the most tokens in a passage
     * @return list<array{int, int}> each one's start and end in bytes. A text without tokens has none.
     */
    public static function spans(string $text, TokenizedText $tokens, int $size): array
    {
        $count = count($tokens->ids);
        if ($count <= $size) {
            return $count === 0 ? [] : [[0, strlen($text)]];
        }
        // On its own, a passage's first word may take a few more tokens.
        $size -= min(4, intdiv($size, 16));
        [$spans, $overlap] = [[], intdiv($size, 4)];
        for ($first = 0, $end = 0; $end < $count; $first = self::wordStart($tokens, $end - $overlap, $overlap)) {
            $end = ($first + $size) < $count ? self::wordStart($tokens, $first + $size, $overlap) : $count;
            $spans[] = TokenizedText::trim($text, $tokens->starts[$first], $tokens->ends[$end - 1]);
        }
        return $spans;
    }

    /** The first token of the word that has the token at this place. A word too long to step back over is cut where it is. */
    private static function wordStart(TokenizedText $tokens, int $place, int $reach): int
    {
        for ($at = $place; $at > max(0, $place - $reach); $at--) {
            if (($tokens->startsWord[$at] ?? 1) === 1) {
                return $at;
            }
        }
        return $place;
    }
}
