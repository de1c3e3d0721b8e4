<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Support\Memory;

/**
 * A text's tokens, and where each lies in it. Offsets count bytes, and never split a character.
 *
 * @internal
 */
final class TokenizedText
{
    /** What a task may need of PHP's memory for each token, in windows, labels and scores. */
    private const BYTES_PER_TOKEN = 256;

    /**
     * @param list<int> $ids
     * @param list<int> $starts
     * @param list<int> $ends each is one past the token's last byte
     * @param list<int> $startsWord 1 for the first token of a word, and else 0
     */
    public function __construct(
        public readonly array $ids,
        public readonly array $starts,
        public readonly array $ends,
        public readonly array $startsWord,
    ) {
        self::expectRoom(count($ids));
    }

    /** Refuses this many tokens if a task could not work on them within PHP's memory limit. */
    public static function expectRoom(int $tokens): void
    {
        Memory::expect(self::BYTES_PER_TOKEN * $tokens, "text of {$tokens} tokens");
    }

    /**
     * Overlapping windows that cover all tokens, laid out as transformers lays them. An empty text has none.
     *
     * @param int $overlap how many tokens a window shares with the one before; fewer than `$size`
     * @return array<int, list<int>> the ids of each window, under the place of its first token
     */
    public function windows(int $size, int $overlap): array
    {
        $windows = [];
        for ($start = 0, $end = 0; $end < count($this->ids); $start += $size - $overlap) {
            [$windows[$start], $end] = [array_slice($this->ids, $start, $size), $start + $size];
        }
        return $windows;
    }

    /**
     * Extends a run of tokens to whole words, within the window of the tokens from `$from` to before `$to`.
     *
     * @return array{int, int} its first and last token
     */
    public function wholeWords(int $first, int $last, int $from, int $to): array
    {
        while ($first > $from && $this->startsWord[$first] === 0) {
            $first--;
        }
        while (($last + 1) < $to && $this->startsWord[$last + 1] === 0) {
            $last++;
        }
        return [$first, $last];
    }

    /**
     * A range of a text without the whitespace at its ends, which some tokenizers count as part of a token.
     *
     * @return array{int, int}
     */
    public static function trim(string $text, int $start, int $end): array
    {
        [$range, $found] = [substr($text, $start, max(0, $end - $start)), []];
        $part = preg_match('/\S(?:.*\S)?/su', $range, $found) === 1 ? $found[0] : '';
        $start += (int) strpos($range, $part);
        return [$start, $start + strlen($part)];
    }
}
