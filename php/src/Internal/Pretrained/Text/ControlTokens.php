<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use stdClass;
use Talario\Exception\ArgumentException;

/**
 * Puts a zero-width space into each control token in a text, so that a user cannot end their turn or forge a tool's
 * result. Markup such as `<tool_call>` is such a token too, though vocabularies do not call it special.
 *
 * @internal
 */
final class ControlTokens
{
    private const MAX_DEPTH = 128;

    /** @var array<string, string> The broken form of each special token. */
    private readonly array $special;

    /** @var array<string, string> The same with the markup. */
    private readonly array $all;

    /** @param string $template markup is an added token in brackets that this uses */
    public function __construct(Vocabulary $vocabulary, string $template)
    {
        $isMarkup = static fn(string $added): bool => (
            preg_match('/^[<[].+[]>]$/Ds', $added) === 1
            && str_contains($template, $added)
        );
        $markup = array_filter($vocabulary->addedTokens(), $isMarkup);
        $this->special = self::broken(array_map(strval(...), array_keys($vocabulary->specialTokens())));
        $this->all = $this->special + self::broken($markup);
    }

    /** For the model's own text, in which templates look for markup such as `</think>`. */
    public function breakSpecial(string $text): string
    {
        return strtr($text, $this->special);
    }

    public function breakAll(string $text): string
    {
        return strtr($text, $this->all);
    }

    /** Breaks them in all of a value's strings and keys. */
    public function escape(mixed $value, string $subject, int $depth = 0): mixed
    {
        if ($depth > self::MAX_DEPTH) {
            throw new ArgumentException("{$subject} is nested too deeply, or contains itself");
        }
        // @mago-expect analysis:mixed-assignment
        $value = is_object($value) && !$value instanceof stdClass ? ChatJson::plain($value, $subject) : $value;
        if (!is_array($value) && !$value instanceof stdClass) {
            return is_string($value) ? $this->breakAll($value) : $value;
        }
        $escaped = [];
        /** @var mixed $item */
        foreach (ChatJson::members($value) as $key => $item) {
            $escaped[$this->breakAll((string) $key)] = $this->escape($item, $subject, $depth + 1);
        }
        return is_array($value) ? $escaped : (object) $escaped;
    }

    /**
     * @param array<array-key, string> $names
     * @return array<string, string>
     */
    private static function broken(array $names): array
    {
        return array_combine($names, preg_replace('/^./su', "\$0\u{200B}", $names) ?? []);
    }
}
