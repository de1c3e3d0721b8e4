<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Pretrained\TextGenerator;

/** Sharing work between prompts, and between the turns of a chat, changes no text. */
final class BatchTest extends PublishedCase
{
    public function testABatchGivesTheSingleTextsUnderTheirKeys(): void
    {
        $prompts = ['x' => 'the cat', 7 => 'the cat sat on the mat', 2 => 'a', 'y' => 'the cat', 'z' => 'dog'];
        $cases = [[], ['stop' => ['a', 't']], ['temperature' => 2.0, 'seed' => 1], ['topK' => 9], ['numBeams' => 2]];
        foreach (['llama', 'gpt2', '../text-models/t5'] as $name) {
            $generator = TextGenerator::load(self::TINY . "/{$name}");
            $all = $name === 'llama' ? $prompts + [9 => [['role' => 'user', 'content' => 'cat']]] : $prompts;
            foreach ($cases as $settings) {
                Engine::manualSeed(2);
                $singles = array_map(static fn($prompt) => $generator->generate($prompt, 12, ...$settings), $all);
                Engine::manualSeed(2);
                $batch = $generator->generateBatch(new \ArrayIterator($all), 12, ...$settings, batchSize: 4);
                self::assertSame($singles, $batch, $name);
            }
        }
        self::assertSame([], $generator->generateBatch([]));
        foreach ([
            "prompt 'b': it must be of type string" => 5,
            "prompt 'b': generate: the prompt fills" => str_repeat('a ', 5000),
        ] as $message => $bad) {
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => $generator->generateBatch(['a', 'b' => $bad]),
            );
        }
    }

    public function testALaterTurnGivesTheTextOfAFreshModel(): void
    {
        $load = static fn() => TextGenerator::load(
            self::TINY . '/../chat/model',
            adapter: self::TINY . '/../chat/trained',
        );
        [$chat, $messages] = [$load(), []];
        foreach (['the cat sat on the mat', 'and then?', 'why?'] as $line) {
            $messages[] = ['role' => 'user', 'content' => $line];
            $reply = $chat->complete($messages, maxNewTokens: 20);
            self::assertEquals($load()->complete($messages, maxNewTokens: 20), $reply);
            $messages[] = $reply->message();
        }
    }
}
