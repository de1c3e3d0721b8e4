<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Exception\IndexException;
use Talario\Internal\Pretrained\Text\ContextPool;
use Talario\Internal\Pretrained\Text\DecodingContext;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Pretrained\TextGenerator;

/** The cache, the batches and the graph under generation. Whatever way a token is computed, it has the same bits. */
final class DecodingTest extends PublishedCase
{
    /** A seeded model with rotary positions and a long context. */
    private static function model(string $family = 'llama')
    {
        return (fn() => $this->model)->call(TextGenerator::load(self::TINY . "/{$family}"));
    }

    private static function ids(int $count, int $seed): array
    {
        return array_map(static fn($at) => 3 + (crc32("{$seed} {$at}") % 90), range(1, $count));
    }

    private static function fresh($model, array $ids): array
    {
        return (new DecodingContext($model))->start([$ids])[0]->toArray();
    }

    public function testGeneratedTokensHaveTheBitsOfAPrompt(): void
    {
        [$model, $ids] = [self::model(), self::ids(530, 1)];
        $context = new DecodingContext($model);
        $context->start([array_slice($ids, 0, 250)]);
        for ($length = 251; $length <= count($ids); $length++) {
            $logits = $context->step([$ids[$length - 1]], [0]);
            if (in_array($length, [251, 256, 257, 258, 513, 530], true)) {
                self::assertSame(
                    self::fresh($model, array_slice($ids, 0, $length)),
                    $logits[0]->toArray(),
                    "{$length}",
                );
            }
        }
    }

    public function testATokenIsOneReplay(): void
    {
        $context = new DecodingContext(self::model());
        $context->start([[5, 6]]);
        array_map(static fn($id) => $context->step([$id], [0])->toArray(), [7, 8, 9]);
        $before = Engine::stats();
        array_map(static fn($id) => $context->step([$id], [0])->toArray(), range(10, 49));
        $after = Engine::stats();
        // One plan copies the token in, and the other is the model.
        self::assertSame(80, $after['flushes'] - $before['flushes']);
        self::assertSame([$before['compiledPlans'], $before['allocations']], [
            $after['compiledPlans'],
            $after['allocations'],
        ]);
    }

    public function testASecondTurnReadsOnlyWhatIsNew(): void
    {
        [$model, $first] = [self::model(), self::ids(600, 2)];
        $context = new DecodingContext($model);
        $context->start([$first]);
        $context->step([4], [0])->toArray();
        foreach ([[...$first, 4, 5, 6], $first, [...array_slice($first, 0, 70), ...self::ids(9, 3)]] as $turn) {
            $profile = \Talario\Profile::of(static function () use ($context, $turn, &$logits): void {
                $logits = $context->start([$turn])[0]->toArray();
            });
            self::assertSame(self::fresh($model, $turn), $logits);
            preg_match_all('/matmul (\d+)x/', (string) $profile, $rows);
            self::assertLessThan(10, max($rows[1]));
        }
    }

    public function testSequencesOfABatchHaveTheirOwnBitsAsOthersEndOrBranch(): void
    {
        $model = self::model();
        $texts = [self::ids(40, 4), [...self::ids(35, 4), 9], self::ids(1, 5), self::ids(40, 4), self::ids(200, 6)];
        $context = new DecodingContext($model);
        $logits = $context->start($texts);
        foreach ([[0, 1, 2, 3, 4], [0, 1, 2, 3, 4], [4, 4, 0, 2, 1], [3, 0], [0, 1], [1], [0]] as $step => $parents) {
            self::assertSame(array_map(static fn($ids) => self::fresh($model, $ids), $texts), $logits->toArray());
            $ids = self::ids(count($parents), $step);
            $texts = array_map(static fn($parent, $id) => [...$texts[$parent], $id], $parents, $ids);
            $logits = $context->step($ids, $parents);
        }
        $next = [...self::ids(40, 4), ...self::ids(1, 0), 7];
        self::assertSame(self::fresh($model, $next), $context->start([$next])[0]->toArray());
    }

    public function testAPromptThatFailedIsNotReused(): void
    {
        [$model, $contexts] = [self::model(), new ContextPool()];
        $run = new Generation($model, [5, 1 << 30, 6], 2, [], static fn($scores) => $scores, null, $contexts);
        $sample = static fn() => [...$run->sample(new Sampler(0.0, null, null, 1))];
        $search = static fn() => $run->withContext(static fn($context) => $context->start([$run->prompt])->toArray());
        foreach ([$sample, $sample, $search, $search, $sample] as $attempt) {
            self::assertThrows(IndexException::class, (string) (1 << 30), $attempt);
        }
    }
}
