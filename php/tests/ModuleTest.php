<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\NN;
use Talario\NN\Buffer;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\Optim\SGD;
use Talario\Tensor;

final class ModuleTest extends TestCase
{
    /** Its parent class, Sequential, has a private property too. */
    private static function model(): Module
    {
        return new class extends Sequential {
            public ?Module $owner = null;
            protected array $heads;
            private Tensor $scale;
            private Tensor $unset;

            public function __construct(
                #[Buffer]
                private Tensor|int $steps = 0,
            ) {
                $shared = new Linear(2, 2, bias: false);
                parent::__construct($shared, last: new Linear(2, 1));
                [$this->heads, $this->owner] = [['twin' => [$shared], 'note' => 'text'], $this];
                [$this->scale, $this->steps] = [Tensor::ones([1], requiresGrad: true), Tensor::from(3)];
            }
        };
    }

    public function testItFindsTensorsInEveryKindOfProperty(): void
    {
        $model = self::model();
        self::assertSame(['scale', '0.weight', 'last.weight', 'last.bias'], array_keys($model->namedParameters()));
        self::assertSame(
            ['scale', 'steps', '0.weight', 'last.weight', 'last.bias', 'heads.twin.0.weight'],
            array_keys($model->stateDict()),
        );
    }

    public function testLoadingCopiesEverythingOrNothing(): void
    {
        [$source, $target, $x] = [self::model(), self::model(), Tensor::ones([1, 2])];
        [$state, $before] = [$source->stateDict(), $target($x)->item()];
        $load = static fn(array $state) => static fn() => $target->loadStateDict($state);
        self::assertThrows(
            ShapeException::class,
            "'last.bias' has shape [2], but the module's has [1]",
            $load(['last.bias' => Tensor::ones([2])] + $state),
        );
        self::assertThrows(ArgumentException::class, "'last.bias' is array, not a tensor", $load(['last.bias' => [1.0]]
        + $state));
        self::assertThrows(
            ArgumentException::class,
            'missing keys [scale], unexpected keys [x]',
            $load(array_slice($state, 1) + ['x' => $x]),
        );
        self::assertSame($before, $target($x)->item());

        $report = $target->loadStateDict(array_slice($state, 1), strict: false);
        self::assertSame([['missingKeys' => ['scale'], 'unexpectedKeys' => []], $source($x)->item()], [
            $report,
            $target($x)->item(),
        ]);
        self::assertNotSame($before, $target($x)->item());
    }

    public function testTrainAndEvalReachEveryModule(): void
    {
        $inner = new NN\ReLU();
        $model = new Sequential(new Sequential($inner));
        self::assertSame([true, false, true], [
            $inner->training(),
            $model->eval()->training() || $inner->training(),
            $model->train()->training(),
        ]);
    }

    public function testConvertingLeavesIntegerBuffersAlone(): void
    {
        $state = self::model()->to(DType::BFloat16)->stateDict();
        self::assertSame([DType::BFloat16, DType::Int64], [$state['scale']->dtype(), $state['steps']->dtype()]);
        self::assertThrows(ArgumentException::class, 'floating-point', static fn() => self::model()->to(DType::Int64));
    }

    public function testAnOptimizerFollowsItsModelToAnotherDevice(): void
    {
        $model = new Linear(1, 1, bias: false);
        $model->loadStateDict(['weight' => Tensor::from([[1.0]])]);
        $optimizer = new SGD($model->parameters(), lr: 0.25, momentum: 0.5);
        foreach (['cpu', self::vulkan()['id']] as $device) {
            $model->to($device)->zeroGrad();
            $model(Tensor::ones([1], device: $device))->backward();
            $optimizer->step();
        }
        self::assertSame([$device, 0.375], [$model->weight->device(), $model->weight->item()]);
    }

    public function testLayersHavePyTorchsLayoutsAndInitialisation(): void
    {
        [$linear, $conv] = [new Linear(100, 50), new NN\Conv2d(8, 30, [5, 5], groups: 2)];
        self::assertSame(
            [[50, 100], [50], [30, 4, 5, 5], [30]],
            array_map(static fn($tensor) => $tensor->shape(), [...$linear->parameters(), ...$conv->parameters()]),
        );
        foreach ([$linear->weight, $conv->weight] as $weight) {
            self::assertEqualsWithDelta([-0.0995, 0.0995], [$weight->amin()->item(), $weight->amax()->item()], 0.0005);
        }
        self::assertThrows(ArgumentException::class, 'inFeatures must be 0 or more', static fn() => new Linear(-1, 1));
        self::assertThrows(
            ArgumentException::class,
            'split into 2 groups',
            static fn() => new NN\Conv2d(3, 4, 1, groups: 2),
        );
        self::assertThrows(ArgumentException::class, 'not [3,"3"]', static fn() => new NN\Conv2d(3, 4, [3, '3']));
    }

    public function testLayersWithoutWeightsPassTheirSettingsOn(): void
    {
        $x = Tensor::randn([2, 3, 7, 7]);
        $pairs = [
            [
                new NN\MaxPool2d(2, 3, 1, 2, true),
                NN\Functional::maxPool2d($x, 2, stride: 3, padding: 1, dilation: 2, ceilMode: true),
            ],
            [
                new NN\AvgPool2d(3, 2, 1, countIncludePad: false),
                NN\Functional::avgPool2d($x, 3, stride: 2, padding: 1, countIncludePad: false),
            ],
            [new NN\GELU('tanh'), NN\Functional::gelu($x, approximate: 'tanh')],
            [new NN\Softmax(1), $x->softmax(1)],
            [new NN\LogSoftmax(2), $x->logSoftmax(2)],
            [new NN\Flatten(), $x->reshape([2, 147])],
            [new Sequential(new NN\Tanh(), new NN\ReLU(), new NN\Sigmoid()), $x->tanh()->relu()->sigmoid()],
        ];
        foreach ($pairs as [$layer, $expected]) {
            self::assertTrue($layer($x)->equal($expected), $layer::class);
        }
    }
}
