<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\ChatMessages;
use Talario\Internal\Bridge\PretrainedModel;
use Talario\Internal\Bridge\Tasks;
use Talario\Internal\Pretrained\Chat\Reply;
use Talario\Pretrained\Completion;
use Talario\Pretrained\Tokenizer;
use Talario\Tests\Saved\StoreCase;

/** What both adapters stand on. These tests need no SDK. */
final class TasksTest extends StoreCase
{
    private const ASK = [['role' => 'user', 'content' => 'Is it raining?']];
    private const SCHEMA = [
        'type' => 'object',
        'properties' => ['wet' => ['type' => 'boolean']],
        'required' => ['wet'],
    ];
    private const JSON = ['response_format' => ['type' => 'json_schema', 'json_schema' => ['schema' => self::SCHEMA]]];
    private const TOOLS = [
        ['name' => 'time'],
        ['name' => 'weather', 'parameters' => ['type' => 'object', 'properties' => ['city' => ['type' => 'string']]]],
    ];

    private Tasks $tasks;
    private array $entries;
    private int $loads = 0;

    protected function setUp(): void
    {
        parent::setUp();
        $this->entries = Models::entries($this->dir);
        $this->tasks = new Tasks($this->load(...));
    }

    private function load(string $name): object
    {
        $this->loads++;
        return PretrainedModel::of($name, $this->entries[$name], $name)->load();
    }

    private function reply(
        string $name,
        array $options = [],
        array $messages = self::ASK,
        ?float $timeout = null,
    ): Completion {
        return Reply::whole($this->tasks->chat($name, $messages, $options, $timeout));
    }

    public function testAStreamGivesReasoningAndTextApart(): void
    {
        [$pieces, $parts] = [[], $this->tasks->chat('thinker', self::ASK, [])];
        foreach ($parts as $kind => $piece) {
            $pieces[] = "{$kind}:{$piece}";
        }
        self::assertSame(['reasoning:It rains', 'reasoning: a lot.', 'text:Stay', 'text: home'], $pieces);
        self::assertEquals($this->load('thinker')->complete(self::ASK), $parts->getReturn());
        self::assertSame(2, $this->reply('thinker', ['enable_thinking' => false])->newTokens);
    }

    public function testEachOptionReachesTheModel(): void
    {
        $options = [
            'temperature' => 2,
            'top_k' => 40,
            'top_p' => 0.9,
            'seed' => 3,
            'repetition_penalty' => 1.5,
            'stop' => null,
        ];
        $expected = $this->load('noise')->complete(
            self::ASK,
            [],
            'auto',
            null,
            20,
            2.0,
            40,
            0.9,
            3,
            repetitionPenalty: 1.5,
        );
        foreach (['max_tokens', 'max_completion_tokens', 'max_output_tokens'] as $limit) {
            self::assertEquals($expected, $this->reply('noise', [$limit => 20] + $options));
        }
        self::assertSame('Stay', $this->reply('thinker', ['stop' => [' ho']])->text);
    }

    public function testPartsAreJoinedAndTheSchemaIsShown(): void
    {
        $parts = [['type' => 'text', 'text' => 'a'], ['type' => 'text', 'text' => 'b']];
        $messages = ChatMessages::read([
            ['role' => 'user', 'content' => $parts],
            ['role' => 'assistant', 'content' => null],
        ]);
        self::assertSame(
            ["a\n\nb\n\nAnswer with JSON that follows this schema: {\"type\":\"object\"}", ''],
            array_column(ChatMessages::withSchema($messages, ['type' => 'object']), 'content'),
        );
        $shown = ChatMessages::withSchema(self::ASK, self::SCHEMA);
        self::assertEquals(
            $this->load('noise')->complete($shown, schema: self::SCHEMA),
            $this->reply('noise', self::JSON),
        );
    }

    public function testAToolsResultGoesToTheModelThatCalled(): void
    {
        $reply = $this->reply('caller', ['tools' => self::TOOLS]);
        self::assertSame(['city' => 'Oslo'], $reply->toolCalls[0]['arguments']);
        $result = ['role' => 'tool', 'tool_call_id' => $reply->toolCalls[0]['id'], 'content' => 'rain'];
        $goOn = fn() => $this->reply(
            'caller',
            ['tools' => self::TOOLS],
            [...self::ASK, $reply->message(), $result],
        )->text;
        self::assertSame(['Wet', 1], [$goOn(), $this->loads]);
        self::assertSame(['Wet', 2], [$goOn(), $this->loads]);
    }

    public function testTheChoiceOfAToolIsObeyed(): void
    {
        $called = fn(mixed $choice) => array_column(
            $this->reply('caller', ['tools' => self::TOOLS, 'tool_choice' => $choice, 'max_tokens' => 60])->toolCalls,
            'name',
        );
        self::assertSame([[], ['weather'], 'time'], [
            $called('none'),
            $called('required'),
            $called(['type' => 'function', 'function' => ['name' => 'time']])[0],
        ]);
    }

    public function testWithToolsAndASchemaAReplyIsCallsOrJson(): void
    {
        $options = ['tools' => self::TOOLS] + self::JSON;
        $reply = $this->reply('caller', $options);
        self::assertSame(['', 'tool_calls', 3], [$reply->text, $reply->finishReason, $reply->newTokens]);

        $text = '';
        foreach ($parts = $this->tasks->chat('thinker', self::ASK, $options) as $kind => $piece) {
            $text .= $kind === 'text' ? $piece : '';
        }
        [$reply, $alone] = [$parts->getReturn(), $this->reply('thinker', self::JSON)];
        self::assertIsBool(json_decode($text)->wet);
        self::assertSame([$text, 'It rains a lot.', 6 + $alone->newTokens], [
            $reply->text,
            $reply->reasoning,
            $reply->newTokens,
        ]);
    }

    public function testVectorsAndScoresAreTheModelsOwn(): void
    {
        $texts = array_map(static fn($at) => Models::TEXTS[$at % 3] . " {$at}", range(0, 299));
        $tokens = static fn($name, $texts) => count(array_merge(...array_map(
            Tokenizer::load($name)->encode(...),
            $texts,
        )));
        [$vectors, $count] = $this->tasks->embed('search', $texts, ['prompt' => 'a ']);
        self::assertEqualsWithDelta($this->load('search')->embed($texts, prompt: 'a ')->toArray(), $vectors, 1e-6);
        self::assertSame($tokens($this->entries['search']['repository'], substr_replace($texts, 'a ', 0, 0)), $count);
        self::assertSame([[], 0], $this->tasks->embed('search', [], ['dimensions' => count($vectors[0])]));

        [$scores, $count] = $this->tasks->rerank('ranker', 'cat', $texts, ['top_n' => 280]);
        self::assertSame($this->load('ranker')->rank('cat', $texts, 280), $scores);
        self::assertSame(
            $tokens($this->entries['ranker']['repository'], substr_replace($texts, 'cat [SEP] ', 0, 0)),
            $count,
        );
    }

    public function testARecordingIsItsContentsOrItsFile(): void
    {
        $segments = $this->load('speech')->segments(Models::RECORDING, 'de');
        foreach ([file_get_contents(Models::RECORDING), new SplFileInfo(Models::RECORDING)] as $audio) {
            [$text, $found] = $this->tasks->transcribe('speech', $audio, ['language' => 'de']);
            self::assertSame($segments, $found);
            self::assertSame(
                str_replace(' ', '', implode('', array_column($segments, 'text'))),
                str_replace(' ', '', $text),
            );
        }
        self::assertNotSame('', $text);
    }

    public function testWhatCannotBeHonouredIsRefusedByName(): void
    {
        $chat = fn(array $options) => fn() => $this->reply('noise', $options);
        $image = [['role' => 'user', 'content' => [['type' => 'image_url']]]];
        $mistakes = [
            "the request has 'frequency_penalty', and takes only 'max_tokens'" => $chat(['frequency_penalty' => 1]),
            "'temperature' of the request must be of type float" => $chat(['temperature' => 'hot']),
            'max_tokens must be 0 or more' => $chat(['max_tokens' => -1]),
            'tool_choice must be' => $chat(['tool_choice' => 'any']),
            "tool_choice names 'x'" => $chat(['tool_choice' => ['type' => 'function', 'function' => ['name' => 'x']]]),
            "response_format must be 'text'" => $chat(['response_format' => ['type' => 'xml']]),
            'the JSON is unfinished after 1 tokens' => $chat(['max_tokens' => 1] + self::JSON),
            "message '0' has a part of type 'image_url'" => fn() => $this->reply('noise', [], $image),
            "the model 'search' is a Talario\Pretrained\Embedder, and this needs" => fn() => $this->reply('search'),
            "'dimensions' must be" => fn() => $this->tasks->embed('search', ['a'], ['dimensions' => 3]),
            'or a list of strings' => fn() => $this->tasks->embed('search', ['type' => 'text', 'text' => 'a'], []),
            "has 'truncate'" => fn() => $this->tasks->embed('search', ['a'], ['truncate' => false]),
            "has 'prompt'" => fn() => $this->tasks->transcribe('speech', "\0", ['prompt' => 'a']),
            'is no WAV' => fn() => $this->tasks->transcribe('speech', Models::RECORDING, []),
            "'noise' has not finished within the timeout" => fn() => $this->reply('noise', timeout: 1e-9),
            "'search' has not finished" => fn() => $this->tasks->embed('search', array_fill(0, 300, 'a'), [], 1e-9),
            "'ranker' has not finished" => fn() => $this->tasks->rerank(
                'ranker',
                'a',
                array_fill(0, 300, 'a'),
                [],
                1e-9,
            ),
            "'speech' has not finished" => fn() => $this->tasks->transcribe(
                'speech',
                new SplFileInfo(Models::RECORDING),
                [],
                1e-9,
            ),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }
}
