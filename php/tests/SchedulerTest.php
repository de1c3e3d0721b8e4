<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Exception\ArgumentException;
use Talario\Optim\Adagrad;
use Talario\Optim\LRScheduler\CosineAnnealingLR;
use Talario\Optim\LRScheduler\ExponentialLR;
use Talario\Optim\LRScheduler\LambdaLR;
use Talario\Optim\LRScheduler\LinearLR;
use Talario\Optim\LRScheduler\OneCycleLR;
use Talario\Optim\LRScheduler\ReduceLROnPlateau;
use Talario\Optim\LRScheduler\SequentialLR;
use Talario\Optim\LRScheduler\StepLR;
use Talario\Optim\SGD;
use Talario\Tensor;

require_once __DIR__ . '/RecordedCase.php';

final class SchedulerTest extends TestCase
{
    private static function optimizer(): SGD
    {
        return new SGD([Tensor::ones([1], requiresGrad: true)], lr: 1);
    }

    public static function cases(): iterable
    {
        return RecordedCase::all('schedules');
    }

    /** @dataProvider cases */
    public function testTheyFollowPyTorch(array $case): void
    {
        $run = new RecordedCase($case);
        foreach ($case['rates'] as $step => $rates) {
            $step === 0 || $run->step();
            // The fixture has nine digits.
            self::assertEqualsWithDelta(
                $rates,
                $run->schedule->getLastLr(),
                (max($rates) * 1e-8) + 1e-15,
                "at {$step}",
            );
        }
        self::assertEqualsWithDelta($case['parameters'], $run->values(), 1e-5);
    }

    /** @dataProvider cases */
    public function testTheyGoOnFromAStateDict(array $case): void
    {
        $first = new RecordedCase($case);
        $first->steps(8);
        $second = new RecordedCase($case, $first->values());
        $second->optimizer->loadStateDict($first->optimizer->stateDict());
        $second->schedule->loadStateDict($first->schedule->stateDict());
        self::assertSame($first->schedule->getLastLr(), $second->schedule->getLastLr());
        self::assertSame($first->steps(12), $second->steps(12));
        self::assertSame($first->schedule->stateDict(), $second->schedule->stateDict());
    }

    public function testSchedulesCompoundWithOtherChangesAndReachNewGroups(): void
    {
        $optimizer = self::optimizer();
        [$halving, $quartering] = [new ExponentialLR($optimizer, 0.5), new StepLR($optimizer, 1, 0.25)];
        $optimizer->lr = 8;
        $optimizer->addParamGroup(['params' => Tensor::ones([1]), 'lr' => 16]);
        $halving->step();
        $quartering->step();
        self::assertSame([1.0, 2.0], $quartering->getLastLr());
    }

    public function testASequenceCanStartPartWay(): void
    {
        $optimizer = self::optimizer();
        $parts = [new LinearLR($optimizer, 0.25, totalIters: 2), new ExponentialLR($optimizer, 0.5)];
        self::assertSame([0.25], (new SequentialLR($optimizer, $parts, [2], lastEpoch: 3))->getLastLr());
    }

    public function testOneCycleSurvivesItsEndsAndNoMore(): void
    {
        $schedule = new OneCycleLR(self::optimizer(), 2.0, totalSteps: 2, pctStart: 0.5, annealStrategy: 'linear');
        self::assertSame([2.0], $schedule->getLastLr());
        $schedule->step();
        $schedule->step();
        self::assertEqualsWithDelta([8e-6], $schedule->getLastLr(), 1e-12);
        self::assertThrows(ArgumentException::class, 'step 3 is past its totalSteps of 2', $schedule->step(...));
    }

    public function testAStateDictThatDoesNotFitChangesNothing(): void
    {
        $make = static fn(SGD $optimizer, int $tMax) => new SequentialLR(
            $optimizer,
            [new LinearLR($optimizer), new CosineAnnealingLR($optimizer, $tMax)],
            [5],
        );
        [$schedule, $other] = [$make(self::optimizer(), 10), $make(self::optimizer(), 20)];
        $other->step();
        $before = $schedule->stateDict();
        $states = [
            'schedule[T_max] was 20, but is now 10' => $other->stateDict(),
            'schedule[_schedulers] must be of type array' => (new StepLR(self::optimizer(), 1))->stateDict(),
            'schedule[last_epoch] must be a count, not -1' => ['last_epoch' => -1] + $before,
            'schedule[base_lrs][0] must be of type float, not string' => ['base_lrs' => ['1']] + $before,
        ];
        foreach ($states as $message => $state) {
            self::assertThrows(ArgumentException::class, $message, static fn() => $schedule->loadStateDict($state));
        }
        self::assertSame($before, $schedule->stateDict());
    }

    public function testBadArgumentsAreNamed(): void
    {
        $mistakes = [
            'stepSize must be 1 or more' => static fn($o) => new StepLR($o, 0),
            'group 0 has no initialLr' => static fn($o) => new StepLR($o, 1, lastEpoch: 3),
            'gamma must be 0 or more and finite, not NAN' => static fn($o) => new ExponentialLR($o, NAN),
            'startFactor must be above 0' => static fn($o) => new LinearLR($o, 0),
            'tMax must be 1 or more' => static fn($o) => new CosineAnnealingLR($o, 0),
            'lrLambda has 2 values, for 1 parameter groups' => static fn($o) => new LambdaLR($o, ['abs', 'abs']),
            'lrLambda must be callable, not float' => static fn($o) => new LambdaLR($o, [0.5]),
            'lrLambda(0) must be 0 or more' => static fn($o) => new LambdaLR($o, static fn() => -1),
            'lrLambda(0) must be of type float, not null' => static fn($o) => new LambdaLR($o, static fn() => null),
            'needs totalSteps, or both' => static fn($o) => new OneCycleLR($o, 0.1, epochs: 3),
            'totalSteps must be a count' => static fn($o) => new OneCycleLR($o, 0.1, null, PHP_INT_MAX, 2),
            "not 'cosine'" => static fn($o) => new OneCycleLR($o, 0.1, 9, annealStrategy: 'cosine'),
            'pctStart must be' => static fn($o) => new OneCycleLR($o, 0.1, 9, pctStart: 30),
            'pass cycleMomentum: false' => static fn() => new OneCycleLR(new Adagrad([Tensor::ones([1])]), 0.1, 9),
            'factor must be below 1' => static fn($o) => new ReduceLROnPlateau($o, factor: 1),
            'needs the value to watch' => static fn($o) => (new ReduceLROnPlateau($o))->step(),
            'one more schedule than milestones, not 0 and 0' => static fn($o) => new SequentialLR($o, [], []),
            'cannot step Talario' => static fn($o) => new SequentialLR($o, [new ReduceLROnPlateau($o)], []),
            'for another optimizer' => static fn($o) => new SequentialLR($o, [new LinearLR(self::optimizer())], []),
            'milestones[1] must be 5 or more' => static fn($o) => new SequentialLR(
                $o,
                array_fill(0, 3, new LinearLR($o)),
                [5, 2],
            ),
        ];
        foreach ($mistakes as $message => $make) {
            self::assertThrows(ArgumentException::class, $message, static fn() => $make(self::optimizer()));
        }
    }
}
