<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Published;
use Talario\Internal\Support\Memory;

/**
 * Formats a conversation as the prompt that its model was trained on.
 *
 * @internal
 */
final class ChatTemplate
{
    private readonly ?string $template;

    /** The one for conversations with tools, which some models have apart. */
    private readonly ?string $toolTemplate;

    private ?ControlTokens $controls = null;

    public function __construct(
        private readonly Vocabulary $vocabulary,
        Repository $repository,
    ) {
        $config = $repository->config('tokenizer_config.json', false);
        $file = $repository->text('chat_template.jinja');
        $this->template = $file ?? self::inline($config, 'default');
        $forTools = match (true) {
            $file === null => self::inline($config, 'tool_use'),
            str_contains($file, 'tools') => null,
            default => $repository->text('additional_chat_templates/tool_use.jinja'),
        };
        $this->toolTemplate = $forTools ?? $this->template;
    }

    /**
     * @param array<array-key, mixed> $messages
     * @param list<array{function: array{name: string, ...}, ...}> $tools
     * @param array<string, bool> $flags further variables for the template
     */
    public function render(array $messages, bool $addGenerationPrompt, array $tools = [], array $flags = []): string
    {
        $template = $tools === [] ? $this->template : $this->toolTemplate;
        if ($template === null) {
            throw new ArgumentException('this model has no chat template, so it takes a string and no messages');
        }
        $this->controls ??= new ControlTokens($this->vocabulary, "{$this->template}{$this->toolTemplate}");
        [$json, $called] = ['', []];
        foreach (array_keys($messages) as $key) {
            $subject = "message '{$key}'";
            $message = Message::read($messages[$key], $subject);
            // Appending may copy the JSON so far, and escaping and encoding each copy the content.
            Memory::expect((2 * strlen($json)) + (8 * strlen($message['content'])), 'the conversation');
            $escaped = ChatJson::members($this->controls->escape($message, $subject));
            if ($message['role'] === 'assistant') {
                $escaped['content'] = $this->controls->breakSpecial($message['content']);
            }
            $json .= ($json === '' ? '' : ',') . ChatJson::encode($escaped, $subject);
            $called += array_column(array_column($message['tool_calls'] ?? [], 'function'), 'name', 'name');
        }
        $others = [
            'tools' => $tools === [] ? null : $this->controls->escape($tools, 'a tool'),
            'documents' => null,
            'add_generation_prompt' => $addGenerationPrompt,
        ];
        $others = substr(ChatJson::encode($others + $flags + $this->vocabulary->roles, 'a special token'), 1);
        $prompt = Published::renderChat($template, "{\"messages\":[{$json}],{$others}", (int) date('Z'));
        foreach ([...array_column(array_column($tools, 'function'), 'name'), ...array_values($called)] as $name) {
            if (!str_contains($prompt, $this->controls->breakAll($name))) {
                throw new ArgumentException("this model's chat template takes no tools: it leaves out '{$name}'");
            }
        }
        return $prompt;
    }

    /** A template in tokenizer_config.json, which has the default one or a list of named ones. */
    private static function inline(Config $config, string $name): ?string
    {
        if (!is_array($config->raw('chat_template'))) {
            return $config->has('chat_template') ? $config->string('chat_template') : null;
        }
        foreach ($config->part('chat_template')->parts() as $named) {
            if ($named->string('name') === $name) {
                return $named->string('template');
            }
        }
        return null;
    }
}
