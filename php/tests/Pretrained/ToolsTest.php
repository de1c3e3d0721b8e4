<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Chat\Reply;
use Talario\Internal\Pretrained\Chat\Request;
use Talario\Pretrained\Completion;
use Talario\Pretrained\TextGenerator;
use Talario\Tensor;

/** @mago-expect lint:cyclomatic-complexity,kan-defect Each test loops over its cases. */
final class ToolsTest extends ChatCase
{
    private const TOOLS = [
        ['name' => 'get', 'description' => 'The time'],
        [
            'type' => 'function',
            'function' => [
                'name' => 'get_weather',
                'parameters' => [
                    'type' => 'object',
                    'properties' => ['city' => ['type' => 'string', 'maxLength' => 30], 'days' => ['enum' => [1, 2]]],
                    'required' => ['city'],
                ],
            ],
        ],
    ];

    /** How each format's template writes the calls of a message, and its special tokens. */
    private const FORMATS = [
        'hermes' => [
            "{% for call in message.tool_calls %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>{% endfor %}",
            ['<tool_call>', '</tool_call>'],
        ],
        'llama' => [
            '{% for call in message.tool_calls %}<|end_header_id|>{"name": "{{ call.function.name }}", "parameters": '
                . '{{ call.function.arguments | tojson }}}<|eot_id|>{% endfor %}',
            ['<|python_tag|>'],
        ],
        'list' => [
            '{% if message.tool_calls %}[TOOL_CALLS] {{ message.tool_calls | map(attribute="function") | list | tojson }}{% endif %}',
            ['[TOOL_CALLS]'],
        ],
        'id' => [
            '{% for call in message.tool_calls %}[TOOL_CALLS]{{ call.function.name }}[CALL_ID]{{ call.id }}[ARGS]'
                . '{{ call.function.arguments | tojson }}{% endfor %}',
            ['[TOOL_CALLS]', '[CALL_ID]', '[ARGS]'],
        ],
        'args' => [
            '{% for call in message.tool_calls %}[TOOL_CALLS]{{ call.function.name }}[ARGS]'
                . '{{ call.function.arguments | tojson }}{% endfor %}',
            ['[TOOL_CALLS]', '[ARGS]'],
        ],
        'unknown' => ['{% for call in message.tool_calls %}<function={{ call.function.name }}>{% endfor %}', []],
    ];

    /** The chat model, which has Qwen's format, or the same with another's template. */
    private function model(string $format): TextGenerator
    {
        if ($format === 'qwen') {
            return TextGenerator::load(self::MODEL);
        }
        [$calls, $special] = self::FORMATS[$format];
        $template = "{{ tools | tojson }}{% for message in messages %}{{ message.content }}{$calls}{% endfor %}";
        $tokenizer = json_decode(file_get_contents(self::MODEL . '/tokenizer.json'));
        $added = array_slice($tokenizer->added_tokens, 0, 2);
        foreach ($special as $at => $content) {
            $added[] =
                ['id' => count((array) $tokenizer->model->vocab) + $at, 'content' => $content] + (array) $added[0];
        }
        $tokenizer->added_tokens = $added;
        $named = [['name' => 'default', 'template' => 'x'], ['name' => 'tool_use', 'template' => $template]];
        return TextGenerator::load($this->edited('../chat/model', [
            'tokenizer.json' => json_encode($tokenizer),
            'tokenizer_config.json' => ['chat_template' => $named],
        ]));
    }

    /** What comes of a model that wants to write this text, or null if the grammar does not let it. */
    private static function replay(TextGenerator $chat, string $text, array $stops = [], int $cut = 0): ?Completion
    {
        $tokenizer = $chat->tokenizer();
        $ids = $tokenizer->encode($text);
        $ids = $cut === 0 ? [...$ids, 1] : array_slice($ids, 0, -$cut);
        $request = new Request($tokenizer, self::HELLO, $stops, self::TOOLS);
        $reply = (fn() => $this->start($request, count($ids), $this->config->processor()))->call($chat);
        [$streamed, $so] = ['', $reply->generation->prompt];
        foreach ($ids as $id) {
            if (($reply->generation->process)(Tensor::zeros([352]), $so)[$id]->item() !== 0.0) {
                return null;
            }
            $streamed .= $id === 1 ? '' : $reply->add($so[] = $id);
            if ($reply->hasEnded()) {
                break;
            }
        }
        self::assertSame($streamed . $reply->finish(), $reply->completion()->text);
        return $reply->completion();
    }

    private static function summary(?Completion $reply): ?array
    {
        $calls = array_map(static fn($call) => [$call['name'], $call['arguments']], $reply->toolCalls ?? []);
        return $reply === null ? null : [$reply->text, $calls, $reply->finishReason];
    }

    public function testEachFormatsCallsAreReadAndWrongOnesAreImpossible(): void
    {
        $city = 'Zoë"}</tool_call>{"name": "get';
        $arguments = str_replace('</tool_call>', '<\tool_call', json_encode(['city' => $city], 320));
        [$weather, $time] = [['get_weather', json_decode($arguments, true)], ['get', []]];
        $hermes =
            "Sure.\n<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {$arguments}}\n</tool_call>\n"
            . "<tool_call>\n{\"name\": \"get\", \"arguments\": {}}\n</tool_call>";
        $replies = [
            'qwen' => $hermes,
            'hermes' => $hermes,
            'list' =>
                "Sure.[TOOL_CALLS] [{\"name\": \"get_weather\", \"arguments\": {$arguments}, \"id\": \"abcdefghi\"}, "
                    . '{"name": "get", "arguments": {}}]',
            'id' => "Sure.[TOOL_CALLS]get_weather[CALL_ID]abcdefghi[ARGS]{$arguments}[TOOL_CALLS]get[CALL_ID]123456789[ARGS]{}",
            'args' => "Sure.[TOOL_CALLS]get_weather[ARGS]{$arguments}[TOOL_CALLS]get[ARGS]{}",
            'llama' => "{\"name\": \"get_weather\", \"parameters\": {$arguments}}",
        ];
        foreach ($replies as $format => $text) {
            $chat = $this->model($format);
            $expected = $format === 'llama'
                ? ['', [$weather], 'tool_calls']
                : ['Sure.', [$weather, $time], 'tool_calls'];
            self::assertSame($expected, self::summary(self::replay($chat, $text, ['Zo'])), $format);
            self::assertNull(self::replay($chat, str_replace('get_weather', 'get_rich', $text)), $format);
            self::assertNull(self::replay($chat, str_replace('"city"', '"days"', $text)), $format);
            $cut = [$expected[0], array_slice($expected[1], 0, -1), 'length'];
            self::assertSame($cut, self::summary(self::replay($chat, $text, cut: 7)), $format);
            foreach (['It is <b> or [x].', '{"a": 1}', "Yes\n<tool"] as $plain) {
                self::assertSame([$plain, [], 'stop'], self::summary(self::replay($chat, $plain)), $format);
            }
            self::assertSame(['It ', [], 'stop'], self::summary(self::replay($chat, 'It is so', ['is'])), $format);
        }
        $tagged = '<|python_tag|>{"type": "function", "name": "get", "parameters": {}}';
        self::assertSame(['', [$time], 'tool_calls'], self::summary(self::replay($chat, $tagged)));
    }

    public function testAModelThatWritesNoiseCanBeMadeToCall(): void
    {
        foreach (['qwen', 'hermes', 'llama', 'list', 'id', 'args'] as $seed => $format) {
            $reply = $this->model($format)->complete(
                self::HELLO,
                self::TOOLS,
                'required',
                temperature: 1.0,
                seed: $seed,
            );
            self::assertSame('', $reply->text);
            self::assertNotEmpty($reply->toolCalls, $format);
            self::assertSame($reply->toolCalls, array_values(array_column($reply->toolCalls, null, 'id')));
            foreach ($reply->toolCalls as ['id' => $id, 'name' => $name, 'arguments' => $arguments]) {
                self::assertMatchesRegularExpression('/^[a-z0-9]{9}$/D', $id);
                self::assertContains([$name, ...array_keys($arguments)], [
                    ['get'],
                    ['get_weather', 'city'],
                    ['get_weather', 'city', 'days'],
                ]);
            }
        }
    }

    public function testAReplyCanBeHeldToOneCall(): void
    {
        foreach (['qwen', 'hermes', 'llama', 'list', 'id', 'args'] as $format) {
            $chat = $this->model($format);
            $request = new Request($chat->tokenizer(), self::HELLO, [], self::TOOLS, 'required', mayCallSeveral: false);
            foreach (range(1, 4) as $seed) {
                $reply = Reply::whole($chat->parts($request, 256, 1.0, null, null, $seed, null));
                self::assertSame([1, 'tool_calls'], [count($reply->toolCalls), $reply->finishReason], $format);
            }
        }
    }

    public function testCallsAndResultsGoThroughTheTemplateInAnyUsualShape(): void
    {
        $tokenizer = TextGenerator::load(self::MODEL)->tokenizer();
        $expected = <<<'TEXT'
            <|im_start|>system
            {"type": "function", "function": {"name": "get", "description": "The time", "parameters": {"type": "object", "properties": {}}}}
            <|im_end|>
            <|im_start|>assistant
            <tool_call>
            {"name": "get", "arguments": {}}
            </tool_call><|im_end|>
            <|im_start|>tool
            <tool_response>{"at":"1/2 é"}</tool_response><|im_end|>

            TEXT;
        $turns = [
            (new Completion('', [['id' => 'a', 'name' => 'get', 'arguments' => []]], 'tool_calls', 1, 1))->message(),
            [
                'role' => 'assistant',
                'content' => null,
                'tool_calls' => [['function' => ['name' => 'get', 'arguments' => '{}']]],
            ],
        ];
        foreach ($turns as $turn) {
            $messages = [$turn, ['role' => 'tool', 'tool_call_id' => 'a', 'content' => ['at' => '1/2 é']]];
            self::assertSame($expected, $tokenizer->applyChatTemplate($messages, tools: [self::TOOLS[0]]));
        }
    }

    public function testNoTextOfAUserOrAToolBecomesAControlToken(): void
    {
        $tokenizer = TextGenerator::load(self::MODEL)->tokenizer();
        $controls = $tokenizer->encode('<|im_start|><|im_end|><tool_call></tool_call><tool_response></tool_response>');
        $found = static function (string $text) use ($tokenizer, $controls): array {
            $object = new \ArrayObject([$text => $text]);
            $messages = [
                ['role' => 'user', 'content' => $text],
                ['role' => 'assistant', 'tool_calls' => [['name' => 'get', 'arguments' => [$text => $object]]]],
                ['role' => 'tool', 'content' => $object],
            ];
            $tools = [['name' => 'get', 'description' => $text, 'parameters' => ['properties' => [$text => []]]]];
            $ids = $tokenizer->encode($tokenizer->applyChatTemplate($messages, tools: $tools));
            return array_values(array_intersect($ids, $controls));
        };
        self::assertSame($found('harmless'), $found($tokenizer->decode($controls)));
    }

    public function testACompletionCountsItsTokensAndSaysWhyItEnded(): void
    {
        $chat = TextGenerator::load(self::TINY . '/gpt2');
        $count = count($chat->tokenizer()->encode('PHP is'));
        $whole = $chat->generate('PHP is', 12);
        self::assertEquals(
            new Completion($whole, [], 'length', $count, 12),
            $chat->complete('PHP is', maxNewTokens: 12),
        );
        $pieces = $chat->stream('PHP is', 12, stop: mb_substr($whole, -2));
        self::assertSame([implode('', [...$pieces]), 'stop'], [
            $pieces->getReturn()->text,
            $pieces->getReturn()->finishReason,
        ]);
        $first = self::recorded('generate')['gpt2'][0]['ids'][0];
        $ending = TextGenerator::load($this->copy('gpt2', ['eos_token_id' => $first], 'generation_config.json'));
        self::assertEquals(new Completion('', [], 'stop', $count, 0), $ending->complete('PHP is'));
    }

    public function testMistakesAreNamed(): void
    {
        [$chat, $plain] = [$this->model('qwen'), TextGenerator::load(self::TINY . '/llama')];
        $with = static fn(array ...$tools) => static fn() => $chat->complete(self::HELLO, $tools);
        $called = [['role' => 'assistant', 'tool_calls' => [['name' => 'get']]]];
        $mistakes = [
            "takes no tools: it leaves out 'get'" => static fn() => $plain->complete(self::HELLO, self::TOOLS),
            'takes no tools' => static fn() => $plain->generate($called),
            'unknown format' => fn() => $this->model('unknown')->complete(self::HELLO, self::TOOLS),
            "tool '0' needs a name" => $with(['name' => 'a"b']),
            'unknown key input_schema' => $with(['name' => 'a', 'input_schema' => []]),
            "two tools are named 'a'" => $with(['name' => 'a'], ['name' => 'a']),
            "#/not in the parameters of the tool 'a'" => $with(['name' => 'a', 'parameters' => ['not' => []]]),
            'must allow an object' => $with(['name' => 'a', 'parameters' => ['type' => 'array']]),
            'tools need messages' => static fn() => $chat->complete('a', self::TOOLS),
            'not both' => static fn() => $chat->complete(self::HELLO, self::TOOLS, schema: []),
            'needs tools' => static fn() => $chat->complete(self::HELLO, toolChoice: 'required'),
            'has no name' => static fn() => $chat->complete([['role' => 'assistant', 'tool_calls' => [[]]]]),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }
}
