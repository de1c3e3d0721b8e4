<?php

declare(strict_types=1);

namespace Talario\Tests;

use PHPUnit\Framework\TestCase;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\IndexException;
use Talario\NN\Embedding;
use Talario\NN\Utils;
use Talario\Optim\Adagrad;
use Talario\Optim\Adam;
use Talario\Optim\SGD;
use Talario\Optim\SparseAdam;
use Talario\Tensor;

/** @mago-expect lint:kan-defect Each test loops over optimizers and steps. */
final class SparseEmbeddingTest extends TestCase
{
    public function testStepsArePyTorchs(): void
    {
        $record = json_decode(file_get_contents(__DIR__ . '/fixtures/sparse.json'), true);
        $camel = static fn($name) => lcfirst(str_replace('_', '', ucwords($name, '_')));
        foreach ($record['cases'] as [$name, $settings, $expected]) {
            $table = Embedding::fromPretrained(Tensor::from($record['table']), false, $record['padding'], sparse: true);
            $settings = array_combine(array_map($camel, array_keys($settings)), $settings);
            $optimizer = new ("Talario\\Optim\\{$name}")($table->parameters(), ...$settings);
            foreach ($record['steps'] as $step => $batches) {
                $optimizer->zeroGrad(setToNone: $step === 1);
                foreach (array_map(Tensor::from(...), $batches) as $ids) {
                    $table($ids)
                        ->mul($table($ids->flip(0))->sin())
                        ->sum()
                        ->backward();
                    // Looking at the gradient changes nothing.
                    self::assertSame([6, 2], $table->weight->grad()->shape());
                }
                $optimizer->step();
                $optimizer->loadStateDict($optimizer->stateDict());
            }
            self::assertEqualsWithDelta($expected, $table->weight->toArray(), 1e-5, $name);
        }
    }

    public function testOtherOptimizersGiveTheBitsOfADenseGradient(): void
    {
        $optimizers = [
            static fn($x) => new SGD($x, lr: 0.1),
            static fn($x) => new SGD($x, lr: 0.1, weightDecay: 0.1),
            static fn($x) => new Adagrad($x, initialAccumulatorValue: 2),
            static fn($x) => new Adagrad($x, weightDecay: 0.1),
            static fn($x) => new Adam($x),
        ];
        $uses = [
            'alone' => static fn($table, $ids) => $table($ids),
            'tied' => static fn($table, $ids) => $table($ids)->matmul($table->weight->t()),
            'tied first' => static fn($table, $ids) => $table->weight->sum()->mul($table($ids)),
        ];
        foreach ($optimizers as $make) {
            foreach ($uses as $name => $use) {
                $results = [];
                foreach ([false, true] as $sparse) {
                    Engine::manualSeed(1);
                    $table = new Embedding(40, 3, paddingIdx: 2, sparse: $sparse);
                    $optimizer = $make($table->parameters());
                    foreach ([[2, 9], [0], [1], [70]] as $step => $shape) {
                        $optimizer->zeroGrad();
                        $use($table, $ids = Tensor::randint(40, $shape))->square()->sum()->backward();
                        $ids->zero_();
                        Utils::clipGradValue_($table->parameters(), 1.5);
                        $step === 2 && $table->weight->grad()->add_(0.5);
                        $optimizer->step();
                    }
                    $results[] = $table->weight->toArray();
                }
                self::assertSame($results[0], $results[1], $name);
            }
        }
    }

    public function testAStepTakesNoMemoryOfTheTablesSizeAndKeepsItsPlan(): void
    {
        $table = new Embedding(200_000, 8, sparse: true);
        foreach ([new SGD($table->parameters()), new SparseAdam($table->parameters())] as $optimizer) {
            for ($step = 0; $step < 5; $step++) {
                if ($step === 3) {
                    Engine::resetPeakMemoryStats();
                    $before = Engine::stats();
                }
                $optimizer->zeroGrad();
                $table(Tensor::randint(10 ** ($step + 1), [64]))->sum()->backward();
                Utils::clipGradNorm_($table->parameters(), 1.0);
                $optimizer->step();
            }
            self::assertLessThan(200_000, Engine::stats()['peakBytes'] - $before['usedBytes']);
            self::assertSame($before['compiledPlans'], Engine::stats()['compiledPlans']);
        }
    }

    public function testTheNormAddsUpARowsRepeatsAndTheGradientFollowsItsTable(): void
    {
        $table = new Embedding(5, 1, sparse: true);
        $table(Tensor::from([3, 1, 3, 1, 3, 1, 1]))->sum()->backward();
        self::assertSame(5.0, Utils::clipGradNorm_($table->parameters(), 2.5)->item());
        $table->to(DType::BFloat16);
        self::assertSame([[0.0], [2.0], [0.0], [1.5], [0.0]], $table->weight->grad()->toArray());
    }

    public function testABadIndexChangesNoRow(): void
    {
        $table = new Embedding(5, 2, sparse: true);
        [$before, $optimizer] = [$table->weight->toArray(), new SparseAdam($table->parameters())];
        try {
            $table(Tensor::from([1, 5]))->sum()->backward();
            $optimizer->step();
            Engine::synchronize();
            self::fail('no error');
        } catch (IndexException $error) {
            self::assertStringContainsString('embedding: index 5', $error->getMessage());
        }
        self::assertSame($before, $table->weight->toArray());
    }

    public function testSparseAdamRefusesADenseGradient(): void
    {
        $table = new Embedding(5, 2);
        $table(Tensor::from([1]))->sum()->backward();
        $this->expectException(ArgumentException::class);
        $this->expectExceptionMessage('shape [5, 2] has a dense gradient');
        (new SparseAdam($table->parameters()))->step();
    }
}
