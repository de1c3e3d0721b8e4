<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Exception\ArgumentException;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\Tokenizer;

/** Long inputs are handled in pieces, which must give the same result and stay within the limits. */
final class LongInputTest extends PublishedCase
{
    private const MODELS = ['MODELS' => self::TINY];

    public function testALongTextHasTheTokensOfItsWords(): void
    {
        mt_srand(1);
        $choices = [' cat', ' dogs', ' 猫猫', ' a🙂', ' Café!!', ' ' . str_repeat('at', 80), ' the', ' a'];
        $words = array_map(static fn() => $choices[array_rand($choices)], range(1, 2500));
        foreach (['embedder', 'gpt2'] as $name) {
            $tokenizer = Tokenizer::load(self::TINY . "/{$name}");
            $ids = array_combine($choices, array_map(static fn($word) => $tokenizer->encode($word, false), $choices));
            $expected = array_merge(...array_map(static fn($word) => $ids[$word], $words));
            self::assertTrue($expected === $tokenizer->encode(implode('', $words), false), $name);
            self::assertTrue(array_slice($expected, 0, 3000) === $tokenizer->encode(implode('', $words), false, 3000));
        }
        foreach (['gpt2', 'llama'] as $name) {
            $tokenizer = Tokenizer::load(self::TINY . "/{$name}");
            foreach (['a' . implode('', $words), str_repeat('好', 7000), str_repeat('at', 20_000)] as $text) {
                self::assertTrue($text === $tokenizer->decode($tokenizer->encode($text), true), $name);
            }
        }
    }

    public function testTheLongerOfTwoLongTextsKeepsTheOddToken(): void
    {
        $reranker = Reranker::load(self::TINY . '/reranker');
        $score = static fn($cats, $dogs) => $reranker->rank(str_repeat('cat ', $cats), [str_repeat('dog ', $dogs)]);
        self::assertSame([$score(19, 18), $score(18, 19)], [$score(2001, 2000), $score(2000, 2001)]);
    }

    public function testAWordPastTheLimitIsRefused(): void
    {
        $tokenizer = Tokenizer::load(self::TINY . '/embedder');
        self::assertSame([2, 1, 6, 3], $tokenizer->encode(str_repeat('a', 40_000) . ' cat'));
        self::assertThrows(
            ArgumentException::class,
            '524288 bytes',
            static fn() => $tokenizer->encode(str_repeat('a', 600_000)),
        );
    }

    public static function hoards(): array
    {
        // A progressive JPEG's header, for 2,000 by 2,000 pixels.
        $jpeg = 'substr_replace($j = file_get_contents("$models/images/progressive.jpg"), pack("nn", 2000, 2000), strpos($j, "\xff\xc2") + 5, 4)';
        return [
            'punctuation' => [
                'echo count(Tokenizer::load("$models/embedder")->encode(str_repeat("!", 200_000)))',
                '200002',
            ],
            'ids' => ['echo strlen(Tokenizer::load("$models/gpt2")->decode(array_fill(0, 600_000, 70)))', '600000'],
            'messages' => [
                'Tokenizer::load("$models/llama")->applyChatTemplate(array_fill(0, 60_000, ["role" => "user", "content" => "a"]))',
                'no memory',
            ],
            'a template that doubles a text' => [
                'Talario\Internal\Published::renderChat("{% set n = namespace(s=1) %}{% for _ in range(28) %}{% set n.s = n.s ~ n.s %}{% endfor %}", "{}", 0)',
                'no memory',
            ],
            'a progressive JPEG' => ['ImageClassifier::load("$models/timm")->predict([' . $jpeg . '])', 'no memory'],
            'a model' => ['ini_set("talario.memory_limit", "20K"); Embedder::load("$models/embedder")', 'no memory'],
        ];
    }

    /** @dataProvider hoards */
    public function testTheMemoryLimitHolds(string $work, string $expected): void
    {
        $code =
            'use Talario\Pretrained\{Embedder, ImageClassifier, Tokenizer}; $models = getenv("MODELS");
            $start = peakKilobytes();
            try { '
            . $work
            . '; } catch (Talario\Exception\MemoryException) { echo "no memory"; }
            echo peakKilobytes() - $start < 64 << 10 ? "" : ", past twice the limit";';
        self::assertSame([0, $expected], self::script($code, ['-d', 'talario.memory_limit=32M'], self::MODELS));
    }

    public function testTheTimeLimitStopsATokenizerAndATemplate(): void
    {
        // Each would take minutes.
        $template =
            '{% set all = namespace(text="") %}{% for m in messages %}{% for n in messages %}'
            . '{% set all.text = (m.content ~ n.content) | upper %}{% endfor %}{% endfor %}';
        $environment = ['MODEL' => $this->copy('llama', ['chat_template' => $template], 'tokenizer_config.json')];
        $calls = [
            'encode(str_repeat("a cat ", 1 << 24))',
            'applyChatTemplate(array_fill(0, 2000, ["role" => "", "content" => str_repeat("é", 5000)]))',
        ];
        foreach ($calls as $call) {
            $code = 'set_time_limit(1); Talario\Pretrained\Tokenizer::load(getenv("MODEL"))->' . $call . ';';
            [$status, $output] = self::script($code, ['-d', 'memory_limit=-1'], $environment);
            self::assertSame([255, true], [$status, str_contains($output, 'Maximum execution time of 1 second')]);
        }
    }
}
