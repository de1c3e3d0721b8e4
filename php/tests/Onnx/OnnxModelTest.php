<?php

declare(strict_types=1);

namespace Talario\Tests\Onnx;

use SplFileInfo;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\ModelStore;
use Talario\NN\Functional as F;
use Talario\NN\Sequential;
use Talario\NN\Softmax;
use Talario\Onnx\OnnxModel;
use Talario\Optim\SGD;
use Talario\Tensor;

final class OnnxModelTest extends OnnxCase
{
    public static function exports(): array
    {
        $names = ['resnet', 'encoder', 'external', 'quantized', 'lstm', 'detector', 'forest'];
        return array_combine($names, array_map(static fn($name) => [$name], $names));
    }

    /** @dataProvider exports */
    public function testAnExportMatchesOnnxRuntimeAlsoOnceItIsStored(string $name): void
    {
        $answer = self::answer($model = self::model($name), $name);
        self::assertEqualsWithDelta(self::recorded("{$name}/")['out']->toArray(), $answer, 1e-5);
        foreach ([$model, clone $model, ...$this->copies($model)] as $copy) {
            self::assertSame($answer, self::answer($copy, $name));
            self::assertSame(array_keys($model->namedParameters()), array_keys($copy->namedParameters()));
        }
    }

    /** @dataProvider exports */
    public function testAGpuGivesTheSameBits(string $name): void
    {
        [$device, $model] = [self::vulkan(), self::model($name)];
        $answer = self::answer($model, $name);
        $moved = self::answer($model->to($device['id']), $name, $device['id']);
        self::assertEqualsWithDelta($answer, $moved, $device['exact'] ? 0.0 : 1e-4);
    }

    public function testWhatAnEarlierReleaseStoredStillRuns(): void
    {
        $answer = self::answer(ModelStore::load(__DIR__ . '/../fixtures/saved-models/onnx-1'), 'resnet');
        self::assertEqualsWithDelta(self::recorded('resnet/')['out']->toArray(), $answer, 1e-5);
    }

    public function testItFineTunesWithPyTorchsGradients(): void
    {
        [$model, $images] = [self::model('resnet'), self::recorded('resnet/in/')['input']];
        $loss = static fn() => F::crossEntropy($model($images), Tensor::from([2, 0, 1]));
        $before = self::answer($model, 'resnet');
        ($first = $loss())->backward();
        $gradients = array_map(static fn($parameter) => $parameter->grad()->toArray(), $model->namedParameters());
        self::assertEqualsWithDelta(
            array_map(static fn($own) => $own->toArray(), self::recorded('resnet/grad/')),
            $gradients,
            1e-5,
        );
        self::assertArrayHasKey('1.running_var', $model->namedBuffers());

        (new SGD($model->parameters(), lr: 0.01))->step();
        self::assertLessThan($first->item(), $loss()->item());
        self::assertNotEquals($before, $after = self::answer($model, 'resnet'));
        self::assertSame($after, self::answer($this->copies($model)[0], 'resnet'));
    }

    public function testItIsALayerLikeAnyOther(): void
    {
        [$model, $images] = [self::model('resnet'), self::recorded('resnet/in/')['input']];
        $expected = $model($images)->softmax(1)->toArray();
        self::assertSame($expected, $this->copies(new Sequential($model, new Softmax(1)))[0]($images)->toArray());
        self::assertEqualsWithDelta($expected, $model->to(DType::Float16)($images)->softmax(1)->toArray(), 1e-2);
    }

    public function testInputsAreTensorsOrPlainValuesByNameOrInOrder(): void
    {
        $model = OnnxModel::load(new SplFileInfo(self::MODELS . '/loop.onnx'));
        foreach ([$model->run(['x' => [1, 2], 'trips' => 2]), $model(2, x: Tensor::from([1.0, 2.0]))] as $outputs) {
            self::assertSame(
                ['last' => [4.0, 8.0], 'all' => [[1.0, 2.0], [2.0, 4.0]]],
                array_map(static fn($output) => $output->toArray(), $outputs),
            );
        }
        self::assertThrows(ArgumentException::class, 'the input "x" is missing', static fn() => $model(2));
        self::assertThrows(
            ArgumentException::class,
            'no input "y"; it takes "trips", "x"',
            static fn() => $model(y: 1),
        );
        self::assertThrows(ArgumentException::class, 'each of these inputs once', static fn() => $model(1, trips: 2));
        self::assertThrows(
            ShapeException::class,
            'it has shape [1, 1], but the model takes [N]',
            static fn() => $model(1, [[1]]),
        );
    }

    public function testAForestGivesItsLabelsAndMapsOfProbabilities(): void
    {
        $outputs = self::model('forest')->run(['X' => [[2, 2, 2], [-2, -2, -2]]]);
        self::assertSame(['high', 'low'], $outputs['output_label']);
        self::assertSame(['high', 'low', 'middle'], array_keys($outputs['output_probability'][1]));
    }

    public function testItDescribesItself(): void
    {
        $model = self::model('encoder');
        self::assertSame(['name' => 'mask', 'type' => 'int64', 'shape' => ['batch', 'length']], $model->inputs()[1]);
        self::assertSame([['logits'], ['task' => 'encoder']], [
            array_column($model->outputs(), 'name'),
            $model->metadata(),
        ]);
        $report = $this->succeed('inspect', self::MODELS . '/encoder.onnx');
        self::assertRow(['ids', 'int64', '[batch, length]'], $report);
        self::assertStringContainsString('All of it is supported', $report);
    }

    public function testAllThatIsNotSupportedIsListedAtOnce(): void
    {
        $report = $this->succeed('inspect', self::MODELS . '/unsupported.onnx');
        foreach ([
            '"wide" with the type float64',
            'the operator acme.Blend',
            'Relu with the attribute slope',
        ] as $what) {
            self::assertThrows(FileException::class, $what, static fn() => self::model('unsupported'));
            self::assertStringContainsString($what, $report);
        }
    }

    public function testAFolderHasItsModelUnderAUsualName(): void
    {
        self::assertThrows(
            FileException::class,
            'no model.onnx or onnx/model.onnx',
            static fn() => OnnxModel::load(self::MODELS),
        );
        self::assertThrows(FileException::class, 'No such file', fn() => OnnxModel::load("{$this->dir}/model.onnx"));
        rename($this->copy('loop'), "{$this->dir}/model.onnx");
        self::assertSame(
            OnnxModel::load(self::MODELS, file: 'loop.onnx')->inputs(),
            OnnxModel::load($this->dir)->inputs(),
        );
    }
}
