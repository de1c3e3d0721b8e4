<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Published;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;

/**
 * Formats a conversation as the prompt that its model was trained on.
 *
 * @internal
 */
final class ChatTemplate
{
    private readonly ?string $template;

    public function __construct(
        private readonly Vocabulary $vocabulary,
        Repository $repository,
    ) {
        $config = $repository->config('tokenizer_config.json', false);
        $this->template = $repository->text('chat_template.jinja') ?? self::inline($config);
    }

    /** @param array<array-key, mixed> $messages */
    public function render(array $messages, bool $addGenerationPrompt): string
    {
        $template = $this->template ?? throw new ArgumentException('this model has no chat template; give it a string');
        // A zero-width space goes into each special token in a message, so that a user cannot end their turn.
        $special = array_map(strval(...), array_keys($this->vocabulary->specialTokens()));
        $broken = array_combine($special, preg_replace('/^./su', "\$0\u{200B}", $special) ?? []);
        $json = '';
        foreach (array_keys($messages) as $key) {
            [$subject, $required] = ["message '{$key}'", ['role' => '', 'content' => '']];
            $message = TypeCheck::like($messages[$key], [], $subject);
            $texts = Texts::expect(TypeCheck::like(array_intersect_key($message, $required), $required, $subject));
            // Appending may copy the JSON so far, and escaping and encoding each copy the content.
            Memory::expect((2 * strlen($json)) + (8 * strlen($texts['content'])), 'the conversation');
            $json .= ($json === '' ? '' : ',') . self::json(self::escaped($message, $broken), $subject);
        }
        $others = ['tools' => null, 'documents' => null, 'add_generation_prompt' => $addGenerationPrompt];
        $others = substr(self::json($others + $this->vocabulary->roles, 'a special token'), 1);
        return Published::renderChat($template, "{\"messages\":[{$json}],{$others}", (int) date('Z'));
    }

    private static function json(mixed $value, string $subject): string
    {
        $json = json_encode($value, JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION);
        return $json === false
            ? throw new ArgumentException("{$subject} cannot be used: " . json_last_error_msg())
            : $json;
    }

    /** The template in tokenizer_config.json, which may be one of a list of named ones. */
    private static function inline(Config $config): ?string
    {
        if (!is_array($config->raw('chat_template'))) {
            return $config->has('chat_template') ? $config->string('chat_template') : null;
        }
        foreach ($config->part('chat_template')->parts() as $named) {
            if ($named->string('name') === 'default') {
                return $named->string('template');
            }
        }
        return null;
    }

    /** @param array<string, string> $broken */
    private static function escaped(mixed $value, array $broken): mixed
    {
        return match (true) {
            is_string($value) => strtr($value, $broken),
            is_array($value) => array_map(static fn(mixed $item): mixed => self::escaped($item, $broken), $value),
            $value instanceof stdClass => (object) self::escaped(get_object_vars($value), $broken),
            default => $value,
        };
    }
}
