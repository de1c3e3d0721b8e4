<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * Turns messages in the shape of OpenAI's API into those of a chat template, whose content is one text.
 *
 * @internal
 */
final class ChatMessages
{
    /**
     * @param array<array-key, mixed> $messages
     * @return list<array{content: mixed, ...}>
     */
    public static function read(array $messages): array
    {
        $read = [];
        /** @var mixed $message */
        foreach (array_values($messages) as $at => $message) {
            /** @var array<array-key, mixed> $message */
            $message = TypeCheck::like($message, [], "message '{$at}'");
            /** @var mixed $content */
            $content = $message['content'] ?? '';
            $hasParts = is_array($content) && ($message['role'] ?? null) !== 'tool';
            $read[] = ['content' => $hasParts ? self::text($content, "message '{$at}'") : $content] + $message;
        }
        return $read;
    }

    /**
     * A hosted model is shown the schema, so an SDK's prompts do not describe it. It goes into the user's last message,
     * as not every template takes one from the system.
     *
     * @param list<array{content: mixed, ...}> $messages
     * @return list<array{content: mixed, ...}>
     */
    public static function withSchema(array $messages, mixed $schema): array
    {
        $request = 'Answer with JSON that follows this schema: ' . ChatJson::encode($schema, 'the schema');
        for ($at = count($messages) - 1; $at >= 0; $at--) {
            if (($messages[$at]['role'] ?? null) === 'user') {
                $content = TypeCheck::like($messages[$at]['content'], '', "the content of message '{$at}'");
                $messages[$at]['content'] = "{$content}\n\n{$request}";
                return $messages;
            }
        }
        return [...$messages, ['role' => 'user', 'content' => $request]];
    }

    /** @param array<array-key, mixed> $parts */
    private static function text(array $parts, string $subject): string
    {
        $text = static function (mixed $part) use ($subject): string {
            $part = ChatJson::members($part);
            return ($part['type'] ?? null) === 'text'
                ? TypeCheck::like($part['text'] ?? null, '', "a text of {$subject}")
                : throw new ArgumentException(
                    "{$subject} has a part of type "
                    . Show::value($part['type'] ?? null)
                    . ', and the model reads only text',
                );
        };
        return implode("\n\n", array_map($text, $parts));
    }
}
