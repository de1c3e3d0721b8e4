<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\Optim\Adam;
use Talario\Optim\LRScheduler\ExponentialLR;
use Talario\Optim\LRScheduler\LinearLR;
use Talario\Optim\LRScheduler\SequentialLR;
use Talario\Tensor;
use Talario\Trainer;

final class TrainingCloneTest extends TestCase
{
    private static function schedule(Adam $optimizer): SequentialLR
    {
        return new SequentialLR($optimizer, [new LinearLR($optimizer), new ExponentialLR($optimizer, 0.5)], [2]);
    }

    public function testAClonedOptimizerHasItsOwnStateAndSettings(): void
    {
        $optimizer = new Adam([$x = Tensor::ones([2], requiresGrad: true)]);
        $x->sum()->backward();
        $optimizer->step();
        [$before, $clone] = [json_encode($optimizer->stateDict()), clone $optimizer];
        self::assertSame($before, json_encode($clone->stateDict()));
        $clone->lr = 0.5;
        $clone->step();
        self::assertSame([$before, 2], [json_encode($optimizer->stateDict()), $clone->stateDict()['state'][0]['step']]);
    }

    public function testAClonedScheduleLeavesTheOriginalsRatesAlone(): void
    {
        $schedule = self::schedule($optimizer = new Adam([Tensor::ones([1], requiresGrad: true)], lr: 3));
        $rates = static fn(SequentialLR $schedule) => array_map(
            static function () use ($schedule): float {
                $schedule->step();
                return $schedule->optimizer->lr;
            },
            range(1, 3),
        );
        self::assertEqualsWithDelta([1.4, 3.0, 1.5], $rates(clone $schedule), 1e-9);
        self::assertSame(1.0, $optimizer->lr);
        self::assertEqualsWithDelta([1.4, 3.0, 1.5], $rates($schedule), 1e-9);
        self::assertThrows(\Error::class, 'readonly', static fn() => $schedule->optimizer = clone $optimizer);
    }

    public function testAClonedTrainerGoesOnAsTheOriginalWould(): void
    {
        [$model, $data] = [new Linear(2, 1), Dataset::fromTensors(Tensor::randn([8, 2]), Tensor::randn([8, 1]))];
        $optimizer = new Adam($model->parameters(), lr: 0.1);
        $trainer = new Trainer(
            $model,
            $optimizer,
            F::mseLoss(...),
            scheduler: self::schedule($optimizer),
            progress: false,
        );
        $trainer->fit($data);
        $goOn = static function (Trainer $trainer) use ($data): array {
            Engine::manualSeed(3);
            return [$trainer->fit($data, 3, batchSize: 4)->epochs, $trainer->predict($data)->toArray()];
        };
        $before = json_encode([$model->stateDict(), $optimizer->stateDict()]);
        $ofClone = $goOn(clone $trainer);
        self::assertSame($before, json_encode([$model->stateDict(), $optimizer->stateDict()]));
        self::assertSame($ofClone, $goOn($trainer));

        $penalised = static fn($outputs, $labels) => F::mseLoss($outputs, $labels)->add($model->weight->norm());
        $tied = new Trainer($model, $optimizer, $penalised);
        self::assertThrows(ArgumentException::class, 'a clone would share parameters', static fn() => clone $tied);
    }
}
