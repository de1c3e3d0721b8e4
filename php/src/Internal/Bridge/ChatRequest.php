<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Generator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Chat\Request;
use Talario\Internal\Pretrained\Chat\Tools;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Pretrained\Completion;
use Talario\Pretrained\TextGenerator;

/**
 * A chat request with the options of OpenAI's API, which is what both SDKs speak.
 *
 * @internal
 * @psalm-type Known = array{max_tokens?: int, max_completion_tokens?: int, max_output_tokens?: int, temperature?: float, top_k?: int, top_p?: float, seed?: int, repetition_penalty?: float, stop?: string|list<string>, enable_thinking?: bool, tools?: array<array-key, mixed>, tool_choice?: mixed, parallel_tool_calls?: bool, response_format?: array<array-key, mixed>}
 * @mago-expect lint:cyclomatic-complexity Every option may be absent.
 */
final class ChatRequest
{
    private const MAX_TOKENS = 1024;

    /** OpenAI has had three names for it. */
    private const LIMITS = ['max_tokens' => 0, 'max_completion_tokens' => 0, 'max_output_tokens' => 0];

    private const OPTIONS = [
        'temperature' => 0.0,
        'top_k' => 0,
        'top_p' => 0.0,
        'seed' => 0,
        'repetition_penalty' => 0.0,
        'stop' => null,
        'enable_thinking' => false,
        'tools' => [],
        'tool_choice' => null,
        'parallel_tool_calls' => true,
        'response_format' => [],
    ];

    /** @var list<array{content: mixed, ...}> */
    public readonly array $messages;

    /** @var Known */
    private readonly array $options;

    /** @var list<array<string, mixed>> */
    private readonly array $tools;

    private readonly bool $mustCall;
    private readonly mixed $schema;
    private readonly int $maxTokens;

    /**
     * @param array<array-key, mixed> $messages
     * @param array<array-key, mixed> $options
     */
    public function __construct(array $messages, array $options)
    {
        /** @var Known $options */
        $options = Options::read($options, self::LIMITS + self::OPTIONS, 'the request');
        [$this->messages, $this->options] = [ChatMessages::read($messages), $options];
        [$this->tools, $this->mustCall] = self::tools($options['tools'] ?? [], $options['tool_choice'] ?? 'auto');
        $this->schema = self::schema($options['response_format'] ?? ['type' => 'text']);
        /** @var array<string, int> $limits */
        $limits = array_intersect_key($options, self::LIMITS);
        Check::atLeast('the request', 0, $limits);
        $this->maxTokens = $limits === [] ? self::MAX_TOKENS : min($limits);
    }

    /**
     * A grammar allows calls or a schema's JSON, and not both. So with both, the model is first asked whether it calls.
     *
     * @return Generator<'reasoning'|'text', string, mixed, Completion> a piece for each token, which may be empty
     */
    public function run(TextGenerator $model): Generator
    {
        if ($this->schema === null || $this->mustCall) {
            $parts = $this->parts($model, $this->messages, $this->tools, null);
            yield from $parts;
            return $parts->getReturn();
        }
        $first = new Completion('', [], 'stop', 0, 0);
        if ($this->tools !== []) {
            $parts = $this->parts($model, $this->messages, $this->tools, null);
            foreach ($parts as $kind => $piece) {
                yield $kind => $kind === 'text' ? '' : $piece;
            }
            $first = $parts->getReturn();
        }
        $last = new Completion('', $first->toolCalls, $first->finishReason, 0, 0);
        if ($first->toolCalls === []) {
            $parts = $this->parts($model, ChatMessages::withSchema($this->messages, $this->schema), [], $this->schema);
            yield from $parts;
            $last = $parts->getReturn();
        }
        if ($last->finishReason === 'length' && $last->toolCalls === []) {
            throw new ArgumentException(
                "the JSON is unfinished after {$last->newTokens} tokens; raise the limit on tokens, shorten the prompt, "
                . "or bound the schema's strings and arrays",
            );
        }
        return new Completion(
            $last->text,
            $last->toolCalls,
            $last->finishReason,
            $first->promptTokens + $last->promptTokens,
            $first->newTokens + $last->newTokens,
            $first->reasoning,
        );
    }

    /**
     * @param list<array{content: mixed, ...}> $messages
     * @param list<array<string, mixed>> $tools
     * @return Generator<'reasoning'|'text', string, mixed, Completion>
     */
    private function parts(TextGenerator $model, array $messages, array $tools, mixed $schema): Generator
    {
        $options = $this->options;
        // An agent keeps its options for every step, and only some of those may reason.
        $isForced = $this->mustCall || $schema !== null && $this->tools !== [];
        return $model->parts(
            new Request(
                $model->tokenizer(),
                $messages,
                (array) ($options['stop'] ?? []),
                $tools,
                $this->mustCall ? 'required' : 'auto',
                $schema,
                $isForced ? null : $options['enable_thinking'] ?? null,
                $options['parallel_tool_calls'] ?? true,
            ),
            $this->maxTokens,
            $options['temperature'] ?? null,
            $options['top_k'] ?? null,
            $options['top_p'] ?? null,
            $options['seed'] ?? null,
            $options['repetition_penalty'] ?? null,
        );
    }

    /**
     * @param array<array-key, mixed> $tools
     * @return array{list<array<string, mixed>>, bool} those that the model may call, and whether it must
     */
    private static function tools(array $tools, mixed $choice): array
    {
        $tools = (new Tools($tools))->definitions;
        if (is_string($choice)) {
            Check::oneOf('the request', 'tool_choice', $choice, ['auto', 'none', 'required']);
            return [$choice === 'none' ? [] : $tools, $choice === 'required'];
        }
        $shape = ['type' => 'function', 'function' => ['name' => '']];
        $name = TypeCheck::like($choice, $shape, 'tool_choice')['function']['name'];
        $at = array_search($name, array_column(array_column($tools, 'function'), 'name'), true);
        return (
            $at === false
                ? throw new ArgumentException("tool_choice names '{$name}', which is none of the tools")
                : [[$tools[$at]], true]
        );
    }

    /** @param array<array-key, mixed> $format */
    private static function schema(array $format): mixed
    {
        return match ($format['type'] ?? null) {
            'text' => null,
            'json_object' => ['type' => 'object', 'additionalProperties' => true],
            'json_schema' => ChatJson::members($format['json_schema'] ?? null)['schema'] ?? throw new ArgumentException(
                "response_format needs a 'schema' under 'json_schema'",
            ),
            default => throw new ArgumentException(
                "the type of response_format must be 'text', 'json_object' or 'json_schema', not "
                    . Show::value($format['type'] ?? null),
            ),
        };
    }
}
