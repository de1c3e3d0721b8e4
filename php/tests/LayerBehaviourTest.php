<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\NN;
use Talario\Optim\Adam;
use Talario\Tensor;

/** What the recordings of LayerTest cannot show. */
final class LayerBehaviourTest extends TestCase
{
    public function testDropoutZeroesElementsOrChannelsOnlyInTraining(): void
    {
        $x = Tensor::ones([40, 50, 2, 2]);
        foreach ([[new NN\Dropout(0.2), 0.8 ** 4], [new NN\Dropout2d(0.2), 0.8]] as [$layer, $wholeChannels]) {
            $y = $layer($x);
            self::assertTrue($y->eq(0)->logicalOr($y->eq(1.25))->all()->item());
            self::assertEqualsWithDelta(1, $y->mean()->item(), 0.04);
            self::assertEqualsWithDelta($wholeChannels, $y->amin([2, 3])->mean()->item() / 1.25, 0.04);
            self::assertSame([false, true], [$layer($x)->equal($y), $layer->eval()($x)->equal($x)]);
        }
    }

    public function testInplaceWritesToTheInput(): void
    {
        $names = 'ReLU ReLU6 LeakyReLU ELU SELU SiLU Mish Hardsigmoid Hardswish Hardtanh Dropout Dropout2d';
        foreach (explode(' ', $names) as $name) {
            [$class, $x] = ["Talario\\NN\\{$name}", Tensor::linspace(-8, 8, 20)->reshape([2, 10, 1, 1])];
            Engine::manualSeed(1);
            $expected = (new $class())($x);
            self::assertFalse($x->equal($expected), $name);
            Engine::manualSeed(1);
            (new $class(inplace: true))($x);
            self::assertTrue($x->equal($expected), $name);
        }
    }

    public function testAnEmbeddingsPaddingRowStartsAsZerosUnlessItIsPretrained(): void
    {
        $rowIsZero = (new NN\Embedding(3, 4, paddingIdx: -2))->weight->eq(0)->all(1);
        self::assertSame([false, true, false], $rowIsZero->toArray());

        $vectors = Tensor::from([[1.0], [2.0]]);
        [$frozen, $tuned] = [NN\Embedding::fromPretrained($vectors), NN\Embedding::fromPretrained($vectors, false, 0)];
        $rows = $tuned(Tensor::from([1, 0, 1]));
        $rows->sum()->backward();
        self::assertSame([[[2.0], [1.0], [2.0]], [[0.0], [2.0]]], [
            $rows->toArray(),
            $tuned->weight->grad()->toArray(),
        ]);
        self::assertSame([false, false], [$frozen->weight->requiresGrad(), $vectors->requiresGrad()]);
    }

    public function testBatchNormKeepsItsCounterThroughBadInputAndOldWeights(): void
    {
        $layer = new NN\BatchNorm1d(2);
        $fresh = array_map(static fn($tensor) => $tensor->toArray(), $layer->stateDict());
        $layer(Tensor::randn([3, 2]));
        self::assertThrows(ShapeException::class, '', static fn() => $layer(Tensor::randn([3, 5])));
        $layer->loadStateDict(array_map(Tensor::randLike(...), array_slice($layer->stateDict(), 0, -1)));
        self::assertSame(1, $layer->numBatchesTracked->item());

        $layer->resetParameters();
        self::assertSame($fresh, array_map(static fn($tensor) => $tensor->toArray(), $layer->stateDict()));
    }

    public function testIsCausalNeedsNoMask(): void
    {
        [$layer, $x] = [new NN\MultiheadAttention(4, 2), Tensor::randn([3, 2, 4])];
        $mask = NN\Transformer::generateSquareSubsequentMask(3);
        self::assertSame([[0.0, -INF, -INF], [0.0, 0.0, -INF], [0.0, 0.0, 0.0]], $mask->toArray());
        $expected = $layer($x, $x, $x, attnMask: $mask)[0]->toArray();
        foreach ([[null, true], [null, false], [Tensor::zeros([2, 3], DType::Bool), false]] as $arguments) {
            self::assertEqualsWithDelta(
                $expected,
                $layer($x, $x, $x, ...$arguments, isCausal: true)[0]->toArray(),
                1e-6,
            );
        }
    }

    public function testAnEncodersLayersStartEqualAndApart(): void
    {
        $layer = new NN\TransformerEncoderLayer(4, 2, 3, dropout: 0, activation: NN\Functional::gelu(...));
        [$encoder, $x] = [new NN\TransformerEncoder($layer, 2), Tensor::randn([3, 4])];
        self::assertTrue($encoder($x)->equal($layer($layer($x))));
        self::assertCount(3 * count($layer->parameters()), (new NN\Sequential($layer, $encoder))->parameters());
    }

    public function testVulkanTrainsManyLayersToTheStateOfTheCpu(): void
    {
        $train = static function (string $device): array {
            Engine::setDefaultDevice($device);
            Engine::manualSeed(3);
            $model = self::menagerie();
            NN\Init::orthogonal_($model[-1]->weight);
            NN\Init::truncNormal_($model[0]->weight, a: 0.5);
            [$optimizer, $loss] = [new Adam($model->parameters()), new NN\CrossEntropyLoss(labelSmoothing: 0.1)];
            for ($step = 0; $step < 2; $step++) {
                $optimizer->zeroGrad();
                $loss($model(Tensor::randint(5, [2, 2, 4])), Tensor::randint(3, [2]))->backward();
                $optimizer->step();
            }
            return array_map(static fn($tensor) => $tensor->toArray(), $model->stateDict());
        };
        $vulkan = self::vulkan();
        // Adam turns rounding in a gradient that should be 0 into a whole step.
        self::assertEqualsWithDelta($train('cpu'), $train($vulkan['id']), $vulkan['exact'] ? 0.0 : 5e-3);
    }

    public function testBadSettingsAreRefusedWhereTheyAreGiven(): void
    {
        $mistakes = [
            'Linear: inFeatures must be 0 or more' => static fn() => new NN\Linear(-1, 1),
            'Conv2d: 3 inChannels cannot be split into 2 groups' => static fn() => new NN\Conv2d(3, 4, 1, groups: 2),
            "or a list of 2, not [3, '3']" => static fn() => new NN\Conv2d(3, 4, [3, '3']),
            'Conv1d: dilation must be an int from 1' => static fn() => new NN\Conv1d(1, 1, 3, dilation: PHP_INT_MAX),
            "'same' needs a stride of 1, not [1, 2]" => static fn() => new NN\Conv2d(1, 1, 3, [1, 2], 'same'),
            "['valid', 'same'], not 'full'" => static fn() => new NN\Conv1d(1, 1, 3, padding: 'full'),
            "'circular'], not 'wrap'" => static fn() => new NN\Conv1d(1, 1, 3, paddingMode: 'wrap'),
            "['zeros'], not 'reflect'" => static fn() => new NN\ConvTranspose2d(1, 1, 3, paddingMode: 'reflect'),
            'outputSize[0] must be from 5 to 6, not 7' => static fn() => (new NN\ConvTranspose1d(1, 1, 3, 2))(
                Tensor::ones([1, 2]),
                [7],
            ),
            'BatchNorm2d: eps must be 0 or more' => static fn() => new NN\BatchNorm2d(1, NAN),
            'LayerNorm: normalizedShape must be' => static fn() => new NN\LayerNorm([]),
            'GroupNorm: 4 channels cannot be split into 3' => static fn() => new NN\GroupNorm(3, 4),
            'Dropout: p must be from 0 to 1, not 1.5' => static fn() => new NN\Dropout(1.5),
            'paddingIdx must be from -3 to 2, not 3' => static fn() => new NN\Embedding(3, 1, 3),
            'embedDim of 6 cannot be split into 4 heads' => static fn() => new NN\MultiheadAttention(6, 4),
            "['relu', 'gelu'], not 'tanh'" => static fn() => new NN\TransformerEncoderLayer(2, 1, activation: 'tanh'),
            'numLayers must be from 0 to 1024' => static fn() => new NN\TransformerEncoder(
                new NN\Identity(),
                PHP_INT_MAX,
            ),
            'GRU: numLayers must be from 1 to 1024' => static fn() => new NN\GRU(1, 1, PHP_INT_MAX),
            'LSTMCell: hiddenSize must be from 1' => static fn() => new NN\LSTMCell(1, PHP_INT_MAX),
            'LSTM: projSize must be from 0 to 3, not 4' => static fn() => new NN\LSTM(1, 4, projSize: 4),
            "['tanh', 'relu'], not 'gelu'" => static fn() => new NN\RNN(1, 1, nonlinearity: 'gelu'),
            "MSELoss: reduction must be one of ['mean', 'sum', 'none']" => static fn() => new NN\MSELoss(
                reduction: 'batchmean',
            ),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }

    public function testInputsOfTheWrongShapeAreNamed(): void
    {
        [$x, $ones] = [Tensor::ones([3, 2, 4]), Tensor::ones(...)];
        [$lstm, $attention] = [new NN\LSTM(4, 5), new NN\MultiheadAttention(4, 2)];
        $mistakes = [
            'height, width], not [3, 2, 4]' => [new NN\BatchNorm2d(2), [$x]],
            'shape [steps, batch, 4] or [steps, 4], with at least one step, not [0, 4]' => [$lstm, [$ones([0, 4])]],
            'at least one step, not [3, 5]' => [$lstm, [$ones([3, 5])]],
            'at least one step, not []' => [$lstm, [$ones([])]],
            'hx must be [1, 2, 5] and [1, 2, 5], not [1, 2, 5]' => [$lstm, [$x, [$ones([1, 2, 5])]]],
            'not null and 1' => [$lstm, [$x, [null, 1]]],
            'hx must be [1, 3, 5], not [1, 1, 5]' => [new NN\GRU(4, 5, batchFirst: true), [$x, $ones([1, 1, 5])]],
            'GRUCell: the input must have shape [batch, 4] or [4], not [3, 2, 4]' => [new NN\GRUCell(4, 1), [$x]],
            'not [3, 2, 4], [3, 1, 4] and [3, 1, 4]' => [$attention, [$x, $ones([3, 1, 4]), $ones([3, 1, 4])]],
            'not [3, 2, 4], [3, 2, 4] and [5, 2, 4]' => [$attention, [$x, $x, $ones([5, 2, 4])]],
            'not [2, 4], [3, 2, 4] and [3, 2, 4]' => [$attention, [$x[0], $x, $x]],
            'keyPaddingMask must have shape [2, 3], not [3, 2]' => [$attention, [$x, $x, $x, $ones([3, 2])]],
            'shape [3, 3] or [4, 3, 3], not [2, 3, 3]' => [$attention, [$x, $x, $x, 'attnMask' => $ones([2, 3, 3])]],
            'must have 2 dimensions, not shape [3, 2, 4]' => [NN\Embedding::fromPretrained(...), [$x]],
        ];
        foreach ($mistakes as $message => [$layer, $arguments]) {
            self::assertThrows(ShapeException::class, $message, static fn() => $layer(...$arguments));
        }
        $ints = $ones([2, 3], DType::Int64);
        self::assertThrows(
            DTypeException::class,
            'or floating point, not int64',
            static fn() => $attention($x, $x, $x, $ints),
        );
    }

    private static function menagerie(): NN\Sequential
    {
        $first = new class extends NN\Module {
            public function forward(array $results): Tensor
            {
                return $results[0];
            }
        };
        return new NN\Sequential(
            new NN\Embedding(5, 4, paddingIdx: 0),
            new NN\Conv2d(2, 4, 3, padding: 1, paddingMode: 'reflect'),
            new NN\BatchNorm2d(4, momentum: null),
            new NN\PReLU(4),
            new NN\MaxPool2d(2),
            new NN\Dropout2d(0.2),
            new NN\ConvTranspose2d(4, 2, 2),
            new NN\GroupNorm(1, 2),
            new NN\AdaptiveAvgPool2d(2),
            new NN\Flatten(2),
            new NN\TransformerEncoderLayer(4, 2, 4, activation: 'gelu', batchFirst: true),
            new NN\LSTM(4, 2, batchFirst: true, bidirectional: true),
            $first,
            new NN\GRU(4, 4, batchFirst: true),
            $first,
            new NN\RMSNorm(4),
            new NN\Flatten(),
            new NN\Linear(8, 3),
        );
    }
}
