<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Pretrained\Tokenizer;

/**
 * The `<think>` block with which a model such as Qwen 3 opens its reply. Stop strings and grammars apply only after it.
 *
 * @internal
 */
final class Reasoning
{
    private const OPEN = '<think>';
    private const CLOSE = '</think>';

    /** What has been given out, without the line breaks at its ends. */
    public string $text = '';

    private string $lineBreaks = '';

    /** @param bool $isOpen whether the prompt has opened the block */
    private function __construct(
        private readonly int $openId,
        private readonly int $closeId,
        private readonly bool $isOpen,
        private readonly StreamingDecoder $decoder,
    ) {}

    /** Null if the vocabulary has no tokens for the block. */
    public static function after(Tokenizer $tokenizer, string $prompt): ?self
    {
        $ids = [...$tokenizer->encode(self::OPEN, false), ...$tokenizer->encode(self::CLOSE, false)];
        if (
            count($ids) !== 2
            || array_diff([self::OPEN, self::CLOSE], $tokenizer->vocabulary()->addedTokens()) !== []
        ) {
            return null;
        }
        return new self($ids[0], $ids[1], self::isOpenedBy($prompt), new StreamingDecoder($tokenizer, [$ids[0]], []));
    }

    public static function isOpenedBy(string $prompt): bool
    {
        return str_ends_with(rtrim($prompt), self::OPEN);
    }

    /**
     * @param list<int> $ids all of the reply's tokens so far
     * @return ?list<int> those after the block, or null while it lasts
     */
    public function answer(array $ids): ?array
    {
        if (!$this->isOpen && ($ids[0] ?? null) !== $this->openId) {
            return $ids;
        }
        $end = array_search($this->closeId, $ids, true);
        return $end === false ? null : array_slice($ids, $end + 1);
    }

    /** @return string the text that is now certain, given a token of the block */
    public function add(int $id): string
    {
        $fresh = match ($id) {
            $this->openId => '',
            $this->closeId => $this->decoder->finish(),
            default => $this->decoder->add($id),
        };
        $held = $this->text === '' ? ltrim($fresh, "\n") : $this->lineBreaks . $fresh;
        $piece = rtrim($held, "\n");
        $this->lineBreaks = substr($held, strlen($piece));
        $this->text .= $piece;
        return $piece;
    }
}
