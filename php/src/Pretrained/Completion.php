<?php

declare(strict_types=1);

namespace Talario\Pretrained;

/** A language model's reply, with why it ended and what it took. */
final class Completion
{
    /**
     * @param string $text all of the reply, or what comes before its calls
     * @param list<array{id: string, name: string, arguments: array<array-key, mixed>}> $toolCalls
     * @param 'stop'|'length'|'tool_calls' $finishReason 'length' if `maxNewTokens` or the model's context cut it off
     * @param int $newTokens with the reasoning, and without the end token
     * @param string $reasoning what a model such as Qwen 3 thought before its reply
     */
    public function __construct(
        public readonly string $text,
        public readonly array $toolCalls,
        public readonly string $finishReason,
        public readonly int $promptTokens,
        public readonly int $newTokens,
        public readonly string $reasoning = '',
    ) {}

    /**
     * The reply as the next message of its conversation.
     *
     * @return array{role: 'assistant', content: string, reasoning_content?: string, tool_calls?: list<array<string, mixed>>}
     */
    public function message(): array
    {
        $message = ['role' => 'assistant', 'content' => $this->text];
        $message += $this->reasoning === '' ? [] : ['reasoning_content' => $this->reasoning];
        return $this->toolCalls === [] ? $message : $message + ['tool_calls' => $this->toolCalls];
    }
}
