<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal\Ai;

use Illuminate\JsonSchema\JsonSchemaTypeFactory;
use Illuminate\JsonSchema\Types\ObjectType;
use Illuminate\JsonSchema\Types\Type;
use Laravel\Ai\Contracts\Tool;
use Laravel\Ai\Gateway\TextGenerationOptions;
use Laravel\Ai\Messages\AssistantMessage;
use Laravel\Ai\Messages\Message;
use Laravel\Ai\Messages\ToolResultMessage;
use Laravel\Ai\Messages\UserMessage;
use Laravel\Ai\Responses\Data\ToolCall;
use Laravel\Ai\Responses\Data\ToolResult;
use Laravel\Ai\ToolChoice;
use Laravel\Ai\Tools\ToolNameResolver;
use Talario\Exception\ArgumentException;

/**
 * An agent's step as the messages and the options of a `ChatRequest`.
 *
 * @internal
 */
final class StepRequest
{
    /**
     * @param array<array-key, mixed> $messages
     * @return list<array<string, mixed>>
     */
    public static function messages(?string $instructions, array $messages): array
    {
        $system = ($instructions ?? '') === '' ? [] : [['role' => 'system', 'content' => $instructions]];
        $converted = array_map(self::message(...), array_map(Message::tryFrom(...), array_values($messages)));
        return array_values(array_merge($system, ...$converted));
    }

    /**
     * @param array<array-key, mixed> $tools
     * @param ?array<string, Type> $schema
     * @return array<string, mixed>
     */
    public static function options(array $tools, ?array $schema, ?TextGenerationOptions $options): array
    {
        $choice = $options?->toolChoice;
        return (
            ($options?->providerOptions('talario') ?? [])
            + [
                'max_tokens' => $options?->maxTokens,
                'temperature' => $options?->temperature,
                'top_p' => $options?->topP,
                'tools' => array_map(self::tool(...), $tools),
                'tool_choice' => $choice?->mode === ToolChoice::tool
                    ? ['type' => 'function', 'function' => ['name' => $choice?->toolName]]
                    : $choice?->mode,
                'response_format' => $schema === null
                    ? null
                    : ['type' => 'json_schema', 'json_schema' => ['schema' => (new ObjectType($schema))->toArray()]],
            ]
        );
    }

    /** @return list<array<string, mixed>> */
    private static function message(Message $message): array
    {
        if ($message instanceof ToolResultMessage) {
            $results = [];
            /** @var ToolResult $result */
            foreach ($message->toolResults as $result) {
                $results[] = ['role' => 'tool', 'tool_call_id' => $result->id, 'content' => $result->result];
            }
            return $results;
        }
        if ($message instanceof UserMessage && $message->attachments->isNotEmpty()) {
            throw new ArgumentException('the prompt has attachments, and the model reads only text');
        }
        $call = static fn(ToolCall $one): array => [
            'id' => $one->id,
            'name' => $one->name,
            'arguments' => $one->arguments,
        ];
        $calls = $message instanceof AssistantMessage ? $message->toolCalls->map($call)->values()->all() : [];
        return [['role' => $message->role->value, 'content' => $message->content, 'tool_calls' => $calls]];
    }

    /** @return array<string, mixed> */
    private static function tool(mixed $tool): array
    {
        if (!$tool instanceof Tool) {
            throw new ArgumentException('the tool ' . get_debug_type($tool) . " runs on a provider's own servers");
        }
        $parameters = $tool->schema(new JsonSchemaTypeFactory());
        return [
            'name' => ToolNameResolver::resolve($tool),
            'description' => (string) $tool->description(),
            'parameters' => $parameters === [] ? null : (new ObjectType($parameters))->toArray(),
        ];
    }
}
