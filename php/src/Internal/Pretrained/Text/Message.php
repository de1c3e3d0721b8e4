<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;

/**
 * Checks a message of a conversation, and gives it the shape that chat templates read.
 *
 * @internal
 * @psalm-type Read = array{role: string, content: string, tool_calls?: list<array{function: array{name: string, ...}, ...}>, ...}
 */
final class Message
{
    /** @return Read */
    public static function read(mixed $message, string $subject): array
    {
        /** @var array<array-key, mixed> $message */
        $message = TypeCheck::like($message, [], $subject);
        /** @var list<mixed> $calls */
        $calls = TypeCheck::like(ChatJson::plain($message['tool_calls'] ?? [], $subject), [], "{$subject}[tool_calls]");
        if ($calls === []) {
            // Some templates take the mere key for a call.
            unset($message['tool_calls']);
        } else {
            $call = static fn(mixed $call): array => self::call($call, "a tool call of {$subject}");
            [$message['tool_calls'], $message['content']] = [array_map($call, $calls), $message['content'] ?? ''];
        }
        if (($message['role'] ?? null) === 'tool' && array_key_exists('content', $message)) {
            $isText = is_string($message['content']);
            $message['content'] = $isText ? $message['content'] : ChatJson::encode($message['content'], $subject);
        }
        $required = ['role' => '', 'content' => ''];
        Texts::expect(TypeCheck::like(array_intersect_key($message, $required), $required, $subject));
        /** @var Read */
        return $message;
    }

    /** @return array<array-key, mixed> as transformers has it: the name and the arguments are under `function` */
    private static function call(mixed $call, string $subject): array
    {
        $call = ChatJson::members($call);
        $own = array_flip(['name', 'arguments']);
        $function = ChatJson::members($call['function'] ?? array_intersect_key($call, $own));
        if (!is_string($function['name'] ?? null)) {
            throw new ArgumentException("{$subject} has no name");
        }
        /** @var mixed $arguments */
        $arguments = $function['arguments'] ?? [];
        // OpenAI's API has them as JSON text.
        // @mago-expect analysis:mixed-assignment
        $arguments = is_string($arguments) ? ChatJson::decode($arguments, "the arguments of {$subject}") : $arguments;
        if (!is_array($arguments) && !$arguments instanceof stdClass) {
            throw new ArgumentException("the arguments of {$subject} must be an array or a JSON object");
        }
        $function['arguments'] = (object) $arguments;
        return array_replace(array_diff_key($call, $own) + ['type' => 'function'], ['function' => $function]);
    }
}
