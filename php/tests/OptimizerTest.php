<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\IndexException;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\Optim\Adam;
use Talario\Optim\Optimizer;
use Talario\Optim\SGD;
use Talario\Tensor;
use WeakReference;

require_once __DIR__ . '/RecordedCase.php';

final class OptimizerTest extends TestCase
{
    public static function cases(): iterable
    {
        return RecordedCase::all('optimizers');
    }

    /** @dataProvider cases */
    public function testTheyFollowPyTorch(array $case): void
    {
        $run = new RecordedCase($case);
        $losses = $run->steps(10);
        [$expected, $own] = [
            $case['halfway']['state'],
            json_decode(json_encode($run->optimizer->stateDict()), associative: true),
        ];
        self::assertEqualsWithDelta($expected['state'], $own['state'], 1e-5);
        $switches = array_flip(['foreach', 'fused', 'capturable', 'differentiable']);
        self::assertEquals(
            array_map(static fn($group) => array_diff_key($group, $switches), $expected['param_groups']),
            $own['param_groups'],
        );
        self::assertEqualsWithDelta($case['losses'], [...$losses, ...$run->steps(10)], 2e-6);
        self::assertEqualsWithDelta($case['parameters'], $run->values(), 1e-5);
    }

    /** @dataProvider cases */
    public function testTheyGoOnFromPyTorchsStateDict(array $case): void
    {
        ['parameters' => $parameters, 'state' => $state] = $case['halfway'];
        $state['state'] = array_map(static fn(array $each) => array_map(Tensor::from(...), $each), $state['state']);
        $run = new RecordedCase(['optimizer' => [$case['optimizer'][0], []]], $parameters);
        $run->optimizer->loadStateDict($state);
        $run->steps(10);
        self::assertEqualsWithDelta($case['parameters'], $run->values(), 1e-5);
    }

    public function testALoadCopiesToTheParametersDevice(): void
    {
        [$case, $vulkan] = [['optimizer' => ['Adam', ['amsgrad' => true]]], self::vulkan()];
        $first = new RecordedCase($case);
        $first->steps(2);
        foreach (['cpu', $vulkan['id']] as $device) {
            Engine::setDefaultDevice($device);
            $copies[$device] = new RecordedCase($case, $first->values());
            $copies[$device]->optimizer->loadStateDict($first->optimizer->stateDict());
        }
        $expected = $first->steps(3);
        foreach ($copies as $device => $copy) {
            self::assertSame($device, $copy->optimizer->stateDict()['state'][0]['exp_avg']->device());
            self::assertEqualsWithDelta($expected, $copy->steps(3), $vulkan['exact'] ? 0.0 : 1e-6);
        }
    }

    public function testAStateDictThatDoesNotFitChangesNothing(): void
    {
        [$run, $other] = [
            new RecordedCase(['optimizer' => ['Adam', []]]),
            new RecordedCase(['optimizer' => ['Adam', ['lr' => 0.5]]]),
        ];
        $run->steps(1);
        $other->steps(2);
        $before = json_encode($run->optimizer->stateDict());
        $edits = [
            'unexpected keys [epoch]' => ['epoch' => 1],
            'optimizer[param_groups] must have a length of 2, not 3' => ['param_groups' => [2 => []]],
            '[1][params] must have a length of 1, not 2' => ['param_groups' => [1 => ['params' => [1, 2]]]],
            "no setting 'momentum'" => ['param_groups' => [1 => ['momentum' => 0.9]]],
            'eps must be 0 or more' => ['param_groups' => [1 => ['eps' => -1]]],
            '[state][1][exp_avg] must have shape [2], not [3]' => ['state' => [1 => ['exp_avg' => Tensor::ones([3])]]],
            '[state][1][exp_avg] must be of type Talario\Tensor, not null' => ['state' => [1 => ['exp_avg' => null]]],
            '[state][1][step] must be a count, not 1.5' => ['state' => [1 => ['step' => 1.5]]],
            'unexpected keys [sum]' => ['state' => [1 => ['sum' => Tensor::ones([2])]]],
            '[state][2] belongs to no parameter' => ['state' => [2 => []]],
        ];
        foreach ($edits as $message => $edit) {
            $state = array_replace_recursive($other->optimizer->stateDict(), $edit);
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => $run->optimizer->loadStateDict($state),
            );
        }
        self::assertSame($before, json_encode($run->optimizer->stateDict()));
    }

    public function testGroupsAreAddedAndChangedBetweenSteps(): void
    {
        [$x, $y] = [Tensor::zeros([], requiresGrad: true), Tensor::zeros([], requiresGrad: true)];
        $optimizer = new SGD([$x, $x], lr: 4);
        $optimizer->lr /= 2;
        self::assertSame('done', $optimizer->step(static fn() => $x->add($y)->backward() ?? 'done'));
        $optimizer->addParamGroup(['params' => $y, 'maximize' => true]);
        foreach ($optimizer->paramGroups() as $group) {
            $group['lr'] *= 0.25;
        }
        $optimizer->step();
        $optimizer->zeroGrad(setToNone: false);
        self::assertSame([-2.5, 1.0, 0.0, [$y]], [$x->item(), $y->item(), $x->grad()->item(), $group['params']]);
        self::assertThrows(ArgumentException::class, 'no single $lr', static fn() => $optimizer->lr);
        self::assertThrows(
            ArgumentException::class,
            "no setting 'rate'; there are lr, momentum",
            static fn() => $group['rate'],
        );
        self::assertThrows(ArgumentException::class, 'lr must be 0 or more', static fn() => $group['lr'] = -1);
        self::assertSame([1.0, 0.0], [$group['lr'], $group['weight_decay']]);
    }

    public function testAnOptimizerOfOnesOwnKeepsStateAndIsSaved(): void
    {
        $x = Tensor::from([1.0, -1.0], requiresGrad: true);
        $make = static fn(float $lr) => new class([$x], ['lr' => $lr, 'decay' => 0.5]) extends Optimizer {
            protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
            {
                $state['trace'] ??= Tensor::zerosLike($parameter);
                $parameter->sub_(
                    $state['trace']->mul_($settings['decay'])->add_($gradient->sign()),
                    alpha: $settings['lr'],
                );
            }
        };
        [$first, $second] = [$make(0.25), $make(9)];
        $x->square()->sum()->backward();
        $first->step();
        $second->loadStateDict($first->stateDict());
        $second->step();
        self::assertSame([0.375, -0.375], $x->toArray());
    }

    public function testAnOptimizerIsFreedWithoutTheCycleCollector(): void
    {
        $run = new RecordedCase(['optimizer' => ['Adam', []], 'schedule' => ['LinearLR', []]]);
        $run->step();
        $reference = WeakReference::create($run->optimizer);
        unset($run);
        self::assertNull($reference->get());
    }

    public function testAFrozenParameterStaysAsItIs(): void
    {
        $model = new Linear(2, 1);
        $before = [$model->weight->toArray(), $model->bias->item() - 0.5];
        $model->weight->requiresGrad_(false);
        $model(Tensor::ones([2]))->backward();
        (new SGD($model->parameters(), lr: 0.5))->step();
        self::assertEqualsWithDelta($before, [$model->weight->toArray(), $model->bias->item()], 1e-7);
    }

    public function testABatchWithABadLabelLeavesNoTrace(): void
    {
        $train = static function (array $labels): string {
            Engine::manualSeed(1);
            $model = new Linear(2, 3);
            $optimizer = new Adam($model->parameters());
            foreach ($labels as $label) {
                $optimizer->zeroGrad();
                F::crossEntropy($model(Tensor::ones([1, 2])), Tensor::from([$label]))->backward();
                $label < 3
                    ? $optimizer->step()
                    : self::assertThrows(
                        IndexException::class,
                        'label 7 is out of range for 3 classes',
                        $optimizer->step(...),
                    );
            }
            return $model->weight->toBytes();
        };
        self::assertSame($train([0, 1]), $train([0, 7, 1]));
    }

    public function testBadSettingsAreRefusedAtOnce(): void
    {
        $x = Tensor::ones([1], requiresGrad: true);
        self::assertThrows(ArgumentException::class, 'no parameters', static fn() => new Adam([]));
        self::assertThrows(
            ArgumentException::class,
            'not Talario\NN\Linear',
            static fn() => new Adam([new Linear(1, 1)]),
        );
        self::assertThrows(AutogradException::class, 'must be a leaf', static fn() => new Adam([$x * 2]));
        self::assertThrows(
            ArgumentException::class,
            'lr must be 0 or more and finite, not NAN',
            static fn() => new SGD([$x], lr: NAN),
        );
        self::assertThrows(ArgumentException::class, 'not [0.9,1]', static fn() => new Adam([$x], betas: [0.9, 1]));
        self::assertThrows(
            ArgumentException::class,
            'nesterov needs a momentum',
            static fn() => new SGD([$x], nesterov: true),
        );
        $groups = [
            "a group's 'params' must be tensors, not null" => [['lr' => 0.1]],
            'a parameter group must be of type array, not Talario\Tensor' => [['params' => []], $x],
            'a parameter of shape [1] is in two groups' => [['params' => [$x]], ['params' => [$x]]],
            "no setting 'decay'" => [['params' => [$x], 'decay' => 0.1]],
            'lr must be of type float, not string' => [['params' => [$x], 'lr' => '0.1']],
            'betas must have a length of 2, not 1' => [['params' => [$x], 'betas' => [0.9]]],
        ];
        foreach ($groups as $message => $params) {
            self::assertThrows(ArgumentException::class, $message, static fn() => new Adam($params));
        }
    }
}
