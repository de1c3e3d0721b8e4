<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\ArgumentException;
use Talario\Pretrained\Tokenizer;

/**
 * Decodes tokens as they are generated. It holds back an incomplete character, and text that may begin a stop string.
 *
 * @internal
 */
final class StreamingDecoder
{
    public bool $hasStopped = false;

    /** How many of `$ids` are decoded already, and their text. A new token's text can depend on them. */
    private int $read;
    private string $before;

    private string $held = '';

    /**
     * @param list<int> $ids those of the prompt
     * @param array<array-key, string> $stops
     */
    public function __construct(
        private readonly Tokenizer $tokenizer,
        private array $ids,
        private readonly array $stops,
    ) {
        if (in_array('', Texts::expect($stops), true)) {
            throw new ArgumentException('generate: a stop string cannot be empty');
        }
        [$this->read, $this->before] = [count($ids), $tokenizer->decode($ids, true)];
    }

    /** @return string the text that is now certain */
    public function add(int $id): string
    {
        $this->ids[] = $id;
        $fresh = $this->unread();
        // Cleaning up may still remove a space among the last three bytes, as from " n't".
        $mayChange = $this->tokenizer->cleansUp() && str_contains(substr($fresh, -3), ' ');
        if ($fresh === '' || $mayChange || str_ends_with($fresh, "\u{FFFD}")) {
            return '';
        }
        $this->ids = array_slice($this->ids, $this->read);
        [$this->read, $this->before] = [count($this->ids), $this->tokenizer->decode($this->ids, true)];
        return $this->release($fresh);
    }

    /**
     * Whether the text would have a stop string if these tokens came next.
     *
     * @param list<int> $ids
     */
    public function wouldStop(array $ids): bool
    {
        if ($this->stops === []) {
            return false;
        }
        $trial = clone $this;
        array_push($trial->ids, ...$ids);
        $trial->release($trial->unread());
        return $trial->hasStopped;
    }

    /** The text that is still held back at the end, without an incomplete last character. */
    public function finish(): string
    {
        return $this->hasStopped
            ? ''
            : $this->release((string) preg_replace('/\x{FFFD}+$/Du', '', $this->unread())) . $this->held;
    }

    private function unread(): string
    {
        $text = $this->tokenizer->decode($this->ids, true);
        // A new token can change earlier bytes, so the cut moves back to the start of a character.
        $cut = strspn($text ^ $this->before, "\0");
        while ($cut > 0 && (ord($text[$cut] ?? ' ') & 0xC0) === 0x80) {
            $cut--;
        }
        return substr($text, $cut);
    }

    private function release(string $fresh): string
    {
        $text = $this->held . $fresh;
        $offsets = array_map(static fn(string $stop): int|false => strpos($text, $stop), $this->stops);
        $found = array_filter($offsets, is_int(...));
        $this->hasStopped = $found !== [];
        $end = $found === [] ? $this->firstOpening($text) : min($found);
        $this->held = $this->hasStopped ? '' : substr($text, $end);
        return substr($text, 0, $end);
    }

    /** The first offset from which the text could grow into a stop string, or else its length. */
    private function firstOpening(string $text): int
    {
        for ($at = 0; $at < strlen($text); $at++) {
            foreach ($this->stops as $stop) {
                if (str_starts_with($stop, substr($text, $at))) {
                    return $at;
                }
            }
        }
        return strlen($text);
    }
}
