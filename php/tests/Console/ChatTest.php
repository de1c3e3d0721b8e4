<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Internal\Console\Terminal;
use Talario\Pretrained\TextGenerator;
use Talario\Tests\Pretrained\Reciter;

final class ChatTest extends ConsoleCase
{
    private const CHAT = __DIR__ . '/../fixtures/chat';

    public function testEachLineContinuesTheConversation(): void
    {
        $chat = TextGenerator::load(self::CHAT . '/model', quantize: 'q8', adapter: self::CHAT . '/plain');
        $ask = static fn(array $before, string $line) => [
            ...($before = [...$before, ['role' => 'user', 'content' => $line]]),
            $chat->complete($before, maxNewTokens: 40, temperature: 0.9, seed: 1)->message(),
        ];
        $system = [['role' => 'system', 'content' => 'Be brief']];
        $replies = array_column([...$ask($ask($system, 'one'), 'two'), ...$ask($system, 'three')], 'content');
        $replies = "{$replies[2]}\n{$replies[4]}\n{$replies[7]}\n";

        $this->file('lines', "\u{FEFF}one\r\n\r\ntwo\n/clear\nthree");
        $program = [
            PHP_BINARY,
            '-dextension=' . getenv('TALARIO_TEST_EXTENSION'),
            self::PROGRAM,
            'chat',
            self::CHAT . '/model',
        ];
        $flags = [
            '--adapter',
            self::CHAT . '/plain',
            '--system=Be brief',
            '--max-new-tokens=40',
            '--temperature=0.9',
            '--seed=1',
            '--quantize=q8',
        ];
        [$status, $output, $errors] = $this->execute(['sh', '-c', '"$@" < lines', 'sh', ...$program, ...$flags]);
        self::assertSame([0, Terminal::printable($replies)], [$status, Terminal::printable($output)]);
        self::assertSame([1, 0], [preg_match('/[^\P{Cc}\n\t]/u', $replies), preg_match('/[^\P{Cc}\n\t]/u', $output)]);
        self::assertSame(substr_count($replies, "\n"), substr_count($output, "\n"));
        self::assertStringContainsString('cut off after 40 tokens', $errors);
    }

    public function testAReplyThatIsAllReasoningNamesTheFlag(): void
    {
        $model = Reciter::write("{$this->dir}/thinker", ['<think>', 'Hm.', '</think>', 'Stay']);
        $chat = [PHP_BINARY, '-dextension=' . getenv('TALARIO_TEST_EXTENSION'), self::PROGRAM, 'chat', $model];
        [$status, , $errors] = $this->execute(['sh', '-c', 'echo Hi | "$@" --max-new-tokens=2', 'sh', ...$chat]);
        self::assertStringEndsWith("still reasoning after 2 tokens; raise --max-new-tokens\n", $errors);
        self::assertSame(1, $status);
    }

    public function testMistakesAreNamedBeforeAnyInput(): void
    {
        $this->assertFails('no chat template', ['chat', self::CHAT . '/../published/gpt2']);
        $this->assertFails('absent.gguf', ['chat', self::CHAT, '--file=absent.gguf']);
        $this->assertFails('--temperature must be a number', ['chat', 'x', '--temperature=hot'], 2);
    }
}
