<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;

/**
 * The offsets that were given for a text's entities, and the signs that they do not count its bytes.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each sign is a condition.
 */
final class EntityOffsets
{
    /** @param list<array{start: int, end: int, text?: mixed, ...}> $entities in order, and right if they count bytes */
    public function __construct(
        private readonly string $text,
        private readonly array $entities,
        private readonly string $subject,
    ) {}

    /**
     * Why offsets may be shifted. Scripts without letter cases may not show where their words end, so their entities
     * are trusted in a text that is as its author had it. In a cell, nothing else would reveal a shift.
     */
    public static function doubt(string $text, int $start, int $end, bool $isCell): ?string
    {
        $isBetween = static fn(string $class): bool => (
            preg_match("/\\G(?<={$class}){$class}/u", $text, offset: $start) === 1
            || preg_match("/\\G(?<={$class}){$class}/u", $text, offset: $end) === 1
        );
        return match (true) {
            $isBetween('[\p{Lu}\p{Ll}\d]') => 'splits a word',
            !$isCell => null,
            $isBetween('[\p{L}\p{M}\p{N}]') => 'may split a word',
            TokenizedText::trim($text, $start, $end) !== [$start, $end] => 'has a space at one end',
            default => null,
        };
    }

    /**
     * Refuses examples that would all be as sound if they counted characters, as Python and JavaScript do, and would
     * then mean other words. One tool made them all, so one entity that cannot be read that way settles it.
     *
     * @param array<self> $examples
     */
    public static function expectBytes(array $examples): void
    {
        foreach ([false, true] as $isUtf16) {
            $ambiguity = '';
            foreach ($examples as $example) {
                $found = $example->asCharacters($isUtf16);
                if ($found === null) {
                    continue 2;
                }
                $ambiguity = $ambiguity === '' ? $found : $ambiguity;
            }
            if ($ambiguity !== '') {
                throw new ArgumentException(
                    "{$ambiguity}, and no other entity shows which is meant. Offsets count bytes; give the entity its 'text'",
                );
            }
        }
    }

    /** @return ?string null if the offsets cannot count characters; else the first entity that would differ, if any */
    private function asCharacters(bool $isUtf16): ?string
    {
        [$ambiguity, $cursor] = ['', [0, 0]];
        foreach ($this->entities as $entity) {
            $from = $this->advance($cursor, $entity['start'], $isUtf16);
            $cursor = $this->advance($from, $entity['end'], $isUtf16);
            [$start, $end] = [$from[0], $cursor[0]];
            if ([$start, $end] === [$entity['start'], $entity['end']] && $cursor[1] === $end) {
                continue;
            }
            $part = substr($this->text, $start, $end - $start);
            if (
                [$from[1], $cursor[1]] !== [$entity['start'], $entity['end']]
                || ($entity['text'] ?? $part) !== $part
                || TokenizedText::trim($this->text, $start, $end) !== [$start, $end]
                || self::doubt($this->text, $start, $end, false) !== null
                || preg_match('/\G\p{M}/u', $this->text, offset: $end) === 1
            ) {
                return null;
            }
            if ($ambiguity === '' && !array_key_exists('text', $entity)) {
                $bytes = Show::value(substr($this->text, $entity['start'], $entity['end'] - $entity['start']));
                $ambiguity =
                    "an entity of {$this->subject} is {$bytes} in bytes, but " . Show::value($part) . ' in characters';
            }
        }
        return $ambiguity;
    }

    /**
     * @param array{int, int} $cursor a place in the text, in bytes and in characters
     * @return array{int, int} the first place that is not before this character, or else the text's end
     */
    private function advance(array $cursor, int $character, bool $isUtf16): array
    {
        [$byte, $count] = $cursor;
        while ($count < $character && $byte < strlen($this->text)) {
            $lead = ord($this->text[$byte]);
            $byte += 1 + (int) ($lead >= 0xC0) + (int) ($lead >= 0xE0) + (int) ($lead >= 0xF0);
            $count += $isUtf16 && $lead >= 0xF0 ? 2 : 1;
        }
        return [$byte, $count];
    }
}
