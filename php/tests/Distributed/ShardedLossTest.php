<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

use Talario\Autograd;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\Optim\SGD;
use Talario\Tensor;
use Talario\Trainer;

/** A user's loss gets the whole batch's gradient from shards, or is refused. */
final class ShardedLossTest extends DistributedCase
{
    /** The losses and the weights of six steps. */
    private static function fitted(callable $loss, int $shards): array
    {
        Engine::manualSeed(2);
        $model = new NN\Linear(6, 3);
        $trainer = new Trainer($model, new SGD($model->parameters(), 0.1), $loss, progress: false);
        $history = $trainer->fit(Runs::table(32), 2, 12, shuffle: false, shards: $shards);
        return [array_column($history->epochs, 'loss'), $model->weight->toArray()];
    }

    public function testEachTermIsThatOfTheWholeBatch(): void
    {
        $weights = Tensor::from([0.1, 5.0, 1.0]);
        foreach ([
            'weights' => static fn($x, $y) => F::crossEntropy($x, $y, $weights) + $x->square()->mean(),
            'two' => static fn($x, $y) => (
                F::crossEntropy($x, $y, ignoreIndex: 1) + F::crossEntropy($x * 2, $y, ignoreIndex: 2)
            ),
            'rows' => static fn($x, $y) => (F::crossEntropy($x, $y, ignoreIndex: 0) * 0) + $x->square()->mean(),
            'in place' => static fn($x, $y) => F::crossEntropy($x, $y, $weights)->add_($x->square()->mean()),
            'smoothed' => static fn($x, $y) => F::crossEntropy($x, $y, $weights, labelSmoothing: 0.2) + $x->mean(),
            'plain' => static fn($x, $y) => F::crossEntropy($x, $y) + $x->square()->mean(),
            'if any' => static fn($x, $y) => $y->ne(0)->any()->item()
                ? F::crossEntropy($x, $y, ignoreIndex: 0)
                : $x->mean() * 0,
            'divided sum' => static fn($x, $y) => F::crossEntropy($x, $y, $weights, reduction: 'sum') / count($y),
            'a call for each row' => static fn($x, $y) => Tensor::stack(array_map(
                static fn($row, $label) => F::crossEntropy($row, $label, $weights),
                $x->split(1),
                $y->split(1),
            ))->mean(),
        ] as $name => $loss) {
            self::assertEqualsWithDelta(self::fitted($loss, 1), self::fitted($loss, 5), 1e-5, $name);
            self::assertEqualsWithDelta(self::fitted($loss, 1), self::fitted($loss, 12), 1e-5, $name);
        }
    }

    public function testCallsThatCannotGetTheBatchsDivisorAreRefused(): void
    {
        $uneven = static fn($x, $y) => F::crossEntropy($x, $y) + ($y[0]->item() === 0 ? F::crossEntropy($x, $y) : 0);
        self::assertThrows(
            ArgumentException::class,
            'different numbers of times',
            static fn() => self::fitted($uneven, 12),
        );
        $recomputed = static fn($x, $y) => $x->mean()
        + Autograd::checkpoint(static fn($x) => F::crossEntropy($x, $y, ignoreIndex: 0), $x);
        self::assertThrows(AutogradException::class, 'move the call out', static fn() => self::fitted($recomputed, 4));
    }

    public function testASumOverRowsIsRefused(): void
    {
        $step = 0;
        foreach ([
            static fn($x, $y) => F::crossEntropy($x, $y, reduction: 'sum'),
            static fn($x) => $x->square()->sum() / 12,
            static function ($x, $y) use (&$step) {
                return F::crossEntropy($x, $y) + ($x->square()->sum() * ($step++ / 100));
            },
        ] as $loss) {
            self::assertThrows(ArgumentException::class, 'a sum over the rows', static fn() => self::fitted($loss, 4));
        }
    }

    public function testAContrastiveOrANoisyLossIsNoSum(): void
    {
        foreach ([
            static fn($x) => F::crossEntropy($x->matmul($x->t()), Tensor::arange(count($x))),
            static fn($x, $y) => F::crossEntropy($x + Tensor::randnLike($x), $y),
        ] as $loss) {
            self::assertCount(2, self::fitted($loss, 4)[0]);
        }
    }

    public function testABoundCounterGoesUpOnceAStep(): void
    {
        $run = static function (int $shards): array {
            [$step, $inner, $state, $clock, $log] = [0, 0, ['step' => 0], (object) ['step' => 0], []];
            $next = static function () use (&$inner) {
                return ++$inner;
            };
            $loss = static function ($x, $y) use (&$step, &$state, &$log, $clock, $next) {
                $log[] = count($y);
                return (
                    F::crossEntropy($x, $y)
                    + ($x->square()->mean() * ((++$step + ++$state['step'] + ++$clock->step + $next()) / 40))
                );
            };
            return [self::fitted($loss, $shards), [$step, $inner, $state['step'], $clock->step, array_sum($log)]];
        };
        self::assertEqualsWithDelta($run(1), $run(4), 1e-5);
        self::assertSame([6, 6, 6, 6, 64], $run(4)[1]);
    }

    public function testVariablesThatCannotFollowFromTheShardsAreRefused(): void
    {
        $mean = 0.0;
        $running = static function ($x) use (&$mean) {
            $mean = ($mean + $x->mean()->item()) / 2;
            return ($x - $mean)->square()->mean();
        };
        self::assertThrows(
            ArgumentException::class,
            'different values in loss->use->mean',
            static fn() => self::fitted($running, 4),
        );
        $static = static function ($x) {
            static $step = 0;
            return $x->mean() * ++$step;
        };
        self::assertThrows(ArgumentException::class, 'static variable $step', static fn() => self::fitted($static, 4));
    }
}
