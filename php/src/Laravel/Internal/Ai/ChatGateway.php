<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal\Ai;

use Generator;
use Illuminate\JsonSchema\Types\Type;
use Illuminate\Support\Str;
use Laravel\Ai\Contracts\Gateway\StepTextGateway;
use Laravel\Ai\Contracts\Providers\TextProvider;
use Laravel\Ai\Gateway\StepContext;
use Laravel\Ai\Gateway\StepResponse;
use Laravel\Ai\Gateway\TextGenerationOptions;
use Laravel\Ai\Responses\Data\FinishReason;
use Laravel\Ai\Responses\Data\Meta;
use Laravel\Ai\Responses\Data\TextUsage;
use Laravel\Ai\Responses\Data\ToolCall;
use Laravel\Ai\Streaming\Events;
use Override;
use ReflectionClass;
use Talario\Internal\Bridge\Tasks;
use Talario\Internal\Pretrained\Chat\Reply;
use Talario\Internal\Pretrained\Chat\SchemaGrammar;
use Talario\Pretrained\Completion;

/**
 * One step of an agent of laravel/ai. The SDK's loop runs the tools, and ends the stream.
 *
 * @internal
 */
final class ChatGateway implements StepTextGateway
{
    /** The events that open, continue and close each kind of piece. */
    private const EVENTS = [
        'reasoning' => [Events\ReasoningStart::class, Events\ReasoningDelta::class, Events\ReasoningEnd::class],
        'text' => [Events\TextStart::class, Events\TextDelta::class, Events\TextEnd::class],
    ];

    public function __construct(
        private readonly Tasks $tasks,
    ) {}

    /**
     * @param array<array-key, mixed> $messages
     * @param array<array-key, mixed> $tools
     * @param ?array<string, Type> $schema
     */
    #[Override]
    public function generateTextStep(
        TextProvider $provider,
        string $model,
        ?string $instructions,
        array $messages,
        array $tools,
        ?array $schema,
        ?TextGenerationOptions $options,
        ?int $timeout,
        StepContext $stepContext,
    ): StepResponse {
        $messages = StepRequest::messages($instructions, $messages);
        $parts = $this->tasks->chat($model, $messages, StepRequest::options($tools, $schema, $options), $timeout);
        return self::response(Reply::whole($parts), new Meta($provider->name(), $model), $schema !== null);
    }

    /**
     * A stream has no timeout: over HTTP, that bounds only the wait for each piece.
     *
     * @param array<array-key, mixed> $messages
     * @param array<array-key, mixed> $tools
     * @param ?array<string, Type> $schema
     * @return Generator<int, Events\StreamEvent, mixed, StepResponse>
     */
    #[Override]
    public function generateStreamStep(
        string $invocationId,
        TextProvider $provider,
        string $model,
        ?string $instructions,
        array $messages,
        array $tools,
        ?array $schema,
        ?TextGenerationOptions $options,
        ?int $timeout,
        StepContext $stepContext,
    ): Generator {
        $messages = StepRequest::messages($instructions, $messages);
        $parts = $this->tasks->chat($model, $messages, StepRequest::options($tools, $schema, $options));
        // Each event's constructor takes an id first, and the time last.
        $event = static function (string $class, mixed ...$arguments) use ($invocationId): Events\StreamEvent {
            /** @var class-string<Events\StreamEvent> $class */
            $event = (new ReflectionClass($class))->newInstance((string) Str::uuid7(), ...[...$arguments, time()]);
            return $event->withInvocationId($invocationId);
        };
        yield $event(Events\StreamStart::class, $provider->name(), $model);
        while ($parts->valid()) {
            [$kind, $id] = [$parts->key(), (string) Str::uuid7()];
            [$start, $delta, $end] = self::EVENTS[$kind];
            yield $event($start, $id);
            for (; $parts->key() === $kind; $parts->next()) {
                yield $event($delta, $id, $parts->current());
            }
            yield $event($end, $id);
        }
        $response = self::response($parts->getReturn(), new Meta($provider->name(), $model), $schema !== null);
        foreach ($response->toolCalls as $call) {
            yield $event(Events\ToolCall::class, $call);
        }
        return $response;
    }

    private static function response(Completion $reply, Meta $meta, bool $isStructured): StepResponse
    {
        $calls = [];
        foreach ($reply->toolCalls as $call) {
            $calls[] = new ToolCall($call['id'], $call['name'], $call['arguments']);
        }
        /** @var ?array<string, mixed> $structured */
        $structured = $isStructured && $reply->finishReason === 'stop' ? SchemaGrammar::value($reply->text) : null;
        return new StepResponse(
            $reply->text,
            $calls,
            FinishReason::from($reply->finishReason),
            new TextUsage($reply->promptTokens, $reply->newTokens),
            $meta,
            $structured,
            reasoning: $reply->reasoning,
        );
    }
}
