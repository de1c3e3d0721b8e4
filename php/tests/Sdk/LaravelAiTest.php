<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

use Illuminate\Contracts\JsonSchema\JsonSchema;
use Laravel\Ai\AiServiceProvider;
use Laravel\Ai\Contracts\Agent;
use Laravel\Ai\Contracts\HasProviderOptions;
use Laravel\Ai\Contracts\Tool;
use Laravel\Ai\Embeddings;
use Laravel\Ai\Enums\Lab;
use Laravel\Ai\Files\Image;
use Laravel\Ai\Promptable;
use Laravel\Ai\Reranking;
use Laravel\Ai\Responses\Data\FinishReason;
use Laravel\Ai\Streaming\Events;
use Laravel\Ai\Tools\Request;
use Laravel\Ai\Transcription;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;
use Talario\Tests\Laravel\LaravelCase;
use Talario\Tests\Manual\Page;

use function Laravel\Ai\agent;

/** Through the SDK's own entry points, with nothing but configuration. */
final class LaravelAiTest extends LaravelCase
{
    protected function setUp(): void
    {
        parent::setUp();
        class_exists(AiServiceProvider::class) || self::markTestSkipped('laravel/ai is not installed');
        $this->app->register(AiServiceProvider::class);
        // @mago-expect lint:no-eval
        config(['ai' => eval(Page::blocks('docs/sdks.md', 'php')[0]) + config('ai')]);
        $names = ['text' => 'thinker', 'embeddings' => 'search', 'reranking' => 'ranker', 'transcription' => 'speech'];
        config([
            'talario.models' => Models::entries($this->dir),
            'ai.providers.talario.models' => array_map(static fn($name) => ['default' => $name], $names),
        ]);
    }

    private static function weather(): Tool
    {
        return new class implements Tool {
            public function name(): string
            {
                return 'weather';
            }

            public function description(): string
            {
                return 'The weather in a city';
            }

            public function schema(JsonSchema $schema): array
            {
                return ['city' => $schema->string()->required()];
            }

            public function handle(Request $request): string
            {
                return $request['city'] === 'Oslo' ? 'rain' : 'sun';
            }
        };
    }

    private static function withOptions(array $options): Agent
    {
        return new class($options) implements Agent, HasProviderOptions {
            use Promptable;

            public function __construct(
                private readonly array $options,
            ) {}

            public function instructions(): string
            {
                return '';
            }

            public function maxTokens(): int
            {
                return 5;
            }

            public function providerOptions(Lab|string $provider): array
            {
                return $provider === 'talario' ? $this->options : [];
            }
        };
    }

    public function testAReplyHasItsTokensAndItsReason(): void
    {
        $messages = [['role' => 'system', 'content' => 'Be brief.'], ['role' => 'user', 'content' => 'Hi']];
        $response = agent('Be brief.')->prompt('Hi');
        self::assertSame([
            'Stay home',
            Talario::model('thinker')->complete($messages)->promptTokens,
            6,
            FinishReason::Stop,
        ], [
            $response->text,
            $response->usage->inputTokens,
            $response->usage->outputTokens,
            $response->steps[0]->finishReason,
        ]);
        $response = self::withOptions([])->prompt('Hi');
        self::assertSame(['Stay', FinishReason::Length], [$response->text, $response->steps[0]->finishReason]);
        self::assertSame('Stay home', self::withOptions(['enable_thinking' => false])->prompt('Hi')->text);
    }

    public function testAStreamHasTheSdksEvents(): void
    {
        $events = [...agent()->stream('Hi')];
        self::assertSame('StreamStart ReasoningStart ReasoningDelta ReasoningDelta ReasoningEnd TextStart TextDelta TextDelta TextEnd StreamEnd', implode(' ', array_map(
            class_basename(...),
            $events,
        )));
        self::assertSame(['It rains', ' a lot.', 'Stay', ' home'], array_column($events, 'delta'));
        self::assertSame(['stop', 6], [end($events)->reason, end($events)->usage->outputTokens]);
    }

    public function testStructuredOutputFollowsTheSchemaAlsoBesideTools(): void
    {
        $schema = static fn(JsonSchema $schema) => [
            'team' => $schema->string()->enum(['billing', 'delivery'])->required(),
            'days' => $schema->integer()->min(1)->max(5)->description('How late')->required(),
        ];
        foreach ([[], [self::weather()]] as $tools) {
            $response = agent(tools: $tools, schema: $schema)->prompt('My parcel is late');
            self::assertContains($response['team'], ['billing', 'delivery']);
            self::assertContains($response['days'], range(1, 5));
        }
    }

    public function testAToolIsCalledAndItsResultIsRead(): void
    {
        $agent = agent(tools: [self::weather()]);
        $response = $agent->prompt('Rain?', model: 'caller');
        self::assertSame(['Wet', ['city' => 'Oslo']], [$response->text, $response->steps[0]->toolCalls[0]->arguments]);
        $events = collect($agent->stream('Rain?', model: 'caller'));
        self::assertSame(
            ['Wet'],
            $events
                ->whereInstanceOf(Events\TextDelta::class)
                ->pluck('delta')
                ->all(),
        );
        self::assertSame(
            ['weather'],
            $events
                ->whereInstanceOf(Events\ToolCall::class)
                ->pluck('toolCall.name')
                ->all(),
        );
    }

    public function testEmbeddingsRerankingAndTranscripts(): void
    {
        $expected = Talario::embed('search', Models::TEXTS)->toArray();
        foreach ([null, config('talario.models.search.repository')] as $model) {
            $response = Embeddings::for(Models::TEXTS)->generate(model: $model);
            self::assertSame($expected, $response->embeddings);
            self::assertGreaterThan(10, $response->usage->inputTokens);
        }
        $ranked = Reranking::of(Models::TEXTS)->limit(2)->rerank('cat');
        self::assertSame(
            Talario::rank('ranker', 'cat', Models::TEXTS, 2),
            array_column($ranked->results, 'score', 'index'),
        );
        self::assertSame(Models::TEXTS[$ranked->first()->index], $ranked->first()->document);

        $transcript = Transcription::fromPath(Models::RECORDING)->language('de')->generate();
        $segments = Talario::segments('speech', Models::RECORDING, 'de');
        self::assertSame(array_column($segments, 'end'), $transcript->segments->pluck('endSeconds')->all());
        self::assertStringStartsWith($segments[0]['text'], $transcript->text);
    }

    public function testWhatCannotBeHonouredIsRefusedByName(): void
    {
        config(['ai.providers.bare' => ['driver' => 'talario']]);
        $mistakes = [
            "has 'logprobs'" => static fn() => self::withOptions(['logprobs' => true])->prompt('Hi'),
            'attachments' => static fn() => agent()->prompt('Hi', [Image::fromBase64('AA==', 'image/png')]),
            'diarize' => static fn() => Transcription::fromPath(Models::RECORDING)->diarize()->generate(),
            "'dimensions' must be" => static fn() => Embeddings::for(['a'])->dimensions(1536)->generate(),
            "has no model 'gpt-5'" => static fn() => agent()->prompt('Hi', model: 'gpt-5'),
            "'providers.bare.models.text.default'" => static fn() => agent()->prompt('Hi', provider: 'bare'),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }
}
