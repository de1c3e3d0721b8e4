<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Pretrained\TextGenerator;
use Talario\Profile;

/** What a generator keeps from one call to the next. */
final class KeptContextTest extends ChatCase
{
    public function testAChatIsNotReadAgainEvenAfterABatch(): void
    {
        [$chat, $text] = [TextGenerator::load(self::MODEL), str_repeat('the cat sat ', 30)];
        $mostRows = static function (string $prompt) use ($chat): int {
            preg_match_all(
                '/(?:matmul|linear) (\d+)x/',
                (string) Profile::of(static fn() => $chat->generate($prompt, 1)),
                $rows,
            );
            return (int) max($rows[1]);
        };
        self::assertGreaterThan(90, $mostRows($text));
        $chat->generateBatch(['a', 'b'], 2);
        self::assertLessThan(10, $mostRows("{$text}a"));
    }

    public function testABatchAndAnEncoderDecoderKeepNothing(): void
    {
        [$chat, $t5] = [TextGenerator::load(self::MODEL), TextGenerator::load(self::TINY . '/../text-models/t5')];
        $used = static function (): int {
            Engine::synchronize();
            Engine::resetPeakMemoryStats();
            return Engine::stats()['usedBytes'];
        };
        foreach ([
            static fn(int $size) => $chat->generateBatch(
                array_map(static fn($at) => str_repeat("{$at} ", $size), range(1, 16)),
                3,
            ),
            static fn(int $size) => $t5->generate(str_repeat('a ', $size), 3),
        ] as $run) {
            // These pack the weights.
            array_map($run, [200, 200, 1]);
            $before = $used();
            $run(400);
            self::assertLessThanOrEqual($before, $used());
        }
    }

    public function testItGoesOnAfterRunningOutOfMemory(): void
    {
        $model = $this->copy('../chat/model', ['max_position_embeddings' => 1 << 20]);
        $code = '$chat = Talario\Pretrained\TextGenerator::load(getenv("MODEL"));
            $expected = $chat->generate("the cat", 8);
            try {
                $chat->generate(str_repeat("a ", 150_000), 8);
            } catch (Talario\Exception\MemoryException) {
                echo json_encode($chat->generate("the cat", 8) === $expected);
            }';
        self::assertSame([0, 'true'], self::script($code, ['-d', 'talario.memory_limit=40M'], ['MODEL' => $model]));
    }
}
