<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Exception\ArgumentException;
use Talario\Pretrained\TextGenerator;

final class ReasoningTest extends ChatCase
{
    private const THOUGHT = ['<think>', "\nIt rains.\n", "So: no.\n", '</think>', "\n\n"];

    private function reciting(array $pieces, string $opening = ''): TextGenerator
    {
        return TextGenerator::load(Reciter::write($this->dir, $pieces, $opening));
    }

    public function testTheReasoningIsNoPartOfTheText(): void
    {
        $chat = $this->reciting([...self::THOUGHT, "\nStay", ' home: no.']);
        $reply = $chat->complete(self::HELLO);
        self::assertSame(["It rains.\nSo: no.", 'Stay home: no.', 7], [
            $reply->reasoning,
            $reply->text,
            $reply->newTokens,
        ]);
        self::assertSame(
            ['role' => 'assistant', 'content' => 'Stay home: no.', 'reasoning_content' => "It rains.\nSo: no."],
            $reply->message(),
        );
        self::assertSame(['Stay', ' home: no.'], [...$chat->stream(self::HELLO)]);
        self::assertSame(['Stay home: no.'], $chat->generateBatch([self::HELLO]));
        foreach ([1, 2] as $beams) {
            self::assertSame('Stay home', $chat->generate(self::HELLO, stop: ': no', numBeams: $beams));
        }
        self::assertStringStartsWith("<think>\nIt rains.", $chat->generate('A plain text has no reply'));
    }

    public function testTheTemplateMayOpenTheBlockOrSkipIt(): void
    {
        $reply = $this->reciting([...array_slice(self::THOUGHT, 1), 'Stay'], '<think>')->complete(self::HELLO);
        self::assertSame(["It rains.\nSo: no.", 'Stay'], [$reply->reasoning, $reply->text]);

        $chat = $this->reciting(['<think>', 'Hm.', '</think>', 'Stay']);
        $reply = $chat->complete(self::HELLO, enableThinking: false);
        self::assertSame(['', 'Stay', 1], [$reply->reasoning, $reply->text, $reply->newTokens]);
        self::assertSame('Stay', $chat->generate(self::HELLO, 1, enableThinking: false));
        self::assertSame(['Stay'], $chat->generateBatch([self::HELLO], 1, enableThinking: false));
    }

    public function testAModelThatAlwaysReasonsCannotBeToldNotTo(): void
    {
        Reciter::write($this->dir, ['Hm.', '</think>', 'Stay']);
        file_put_contents("{$this->dir}/chat_template.jinja", '{{ messages[0].content }}<think>');
        $chat = TextGenerator::load($this->dir);
        self::assertSame('Stay', $chat->generate(self::HELLO));
        self::assertThrows(
            ArgumentException::class,
            'always reasons',
            static fn() => $chat->generate(self::HELLO, enableThinking: false),
        );
    }

    public function testAToolIsCalledOnlyAfterTheReasoning(): void
    {
        $call = ['<tool_call>', "\n{\"name\": \"get\", \"arguments\": {}}\n", '</tool_call>'];
        $chat = $this->reciting(['<think>', 'I need <tool_call> now.', '</think>', "\n\n", ...$call]);
        $reply = $chat->complete(self::HELLO, [['name' => 'get']]);
        self::assertSame(['I need <tool_call> now.', '', ['get'], 'tool_calls'], [
            $reply->reasoning,
            $reply->text,
            array_column($reply->toolCalls, 'name'),
            $reply->finishReason,
        ]);
    }

    public function testAReplyThatNeverCameIsNoEmptyText(): void
    {
        $chat = $this->reciting([...self::THOUGHT, 'Stay']);
        $reply = $chat->complete(self::HELLO, maxNewTokens: 2);
        self::assertSame(['It rains.', '', 'length'], [$reply->reasoning, $reply->text, $reply->finishReason]);
        foreach ([
            'still reasoning after 2 tokens' => static fn() => $chat->generate(self::HELLO, 2),
            'still reasoning after 1 tokens' => static fn() => [...$chat->stream(self::HELLO, 1)],
            "prompt 'b': the model is still reasoning after 5" => static fn() => $chat->generateBatch([
                'a' => 'Hi',
                'b' => self::HELLO,
            ], 5),
            "prompt '7': the model is still reasoning" => static fn() => $chat->generateBatch(
                [7 => self::HELLO],
                3,
                numBeams: 2,
            ),
            'enableThinking needs messages' => static fn() => $chat->generate('a', enableThinking: false),
            'no room for enableThinking' => static fn() => $chat->complete(
                self::HELLO,
                schema: [],
                enableThinking: true,
            ),
        ] as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }
}
