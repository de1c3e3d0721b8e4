<?php

declare(strict_types=1);

namespace Talario\Tests;

use ReflectionClass;
use ReflectionMethod;
use ReflectionParameter;
use Talario\NN\Module;
use Talario\Tensor;

require_once __DIR__ . '/LayerFixture.php';

/** Every layer against PyTorch. */
final class LayerTest extends TestCase
{
    public static function cases(): iterable
    {
        return LayerFixture::provide('cases');
    }

    /** @dataProvider cases */
    public function testItTrainsAndEvaluatesAsInPyTorch(array $case): void
    {
        $fixture = new LayerFixture();
        $model = $fixture->build($case['model'])->train($case['training']);
        foreach ($model->parameters() as $index => $parameter) {
            $parameter->detach()->copy_(LayerFixture::scatter($parameter->shape(), 100 + $index) / 2);
        }
        $arguments = $fixture->arguments($case);
        $losses = array_map(static fn() => self::step($model, $arguments, $fixture->inputs), $case['losses']);
        self::assertClose($case['losses'], $losses, 'the losses');

        $state = $model->stateDict();
        self::assertSame(array_column($case['state'], 0), array_keys($state));
        array_map(self::assertTensor(...), array_column($case['state'], 1), $state, array_keys($state));
        $outputs = self::tensors($model->eval()(...$arguments));
        self::assertSameSize($case['evaluated'], $outputs);
        array_map(self::assertTensor(...), $case['evaluated'], $outputs, array_fill(0, count($outputs), 'eval mode'));
    }

    public function testEveryLayerHasACaseAndPyTorchsSignatures(): void
    {
        $signatures = LayerFixture::section('signatures');
        $names = array_map(static fn($file) => basename($file, '.php'), glob(self::ROOT . '/php/src/NN/*.php'));
        $layers = array_filter($names, static fn($name) => is_subclass_of("Talario\\NN\\{$name}", Module::class));
        self::assertEqualsCanonicalizing($layers, array_keys($signatures));

        foreach ($signatures as $name => [$constructor, $forward]) {
            $class = new ReflectionClass("Talario\\NN\\{$name}");
            self::assertSignature($forward, $class->getMethod('forward'), "{$name}::forward");
            // PyTorch declares these three as (*args, **kwargs).
            if (!in_array($name, ['RNN', 'GRU', 'LSTM'], true)) {
                self::assertSignature($constructor, $class->getConstructor(), $name);
            }
        }
    }

    public static function initialLayers(): iterable
    {
        return LayerFixture::provide('initialLayers');
    }

    /** @dataProvider initialLayers */
    public function testItStartsWithPyTorchsDistributions(array $case): void
    {
        $state = (new LayerFixture())
            ->build($case['model'])
            ->stateDict();
        self::assertSame(array_keys($case['state']), array_keys($state));
        foreach ($case['state'] as $key => $expected) {
            $sample = $state[$key]->flatten()->narrow(0, 0, min(10_000, $state[$key]->numel()));
            // About four standard errors. A constant must be exact.
            $delta = (2.5 * ($expected[4] - $expected[0])) / sqrt($sample->numel());
            self::assertEqualsWithDelta($expected, LayerFixture::distribution($sample), $delta, $key);
        }
    }

    /** One step of the script's training. Returns the loss. */
    private static function step(Module $model, array $arguments, array $inputs): float
    {
        $loss = Tensor::zeros([]);
        $outputs = array_filter(self::tensors($model(...$arguments)), static fn($output) => $output->isFloatingPoint());
        foreach ($outputs as $index => $output) {
            $loss += ($output - LayerFixture::scatter($output->shape(), 50 + $index))->square()->mean();
        }
        $loss->backward();
        foreach ([...$model->parameters(), ...$inputs] as $leaf) {
            $leaf->detach()->sub_($leaf->grad() ?? 0, alpha: 0.1);
            $leaf->zeroGrad();
        }
        return $loss->item();
    }

    private static function tensors(Tensor|array|null $result): array
    {
        return is_array($result) ? array_merge(...array_map(self::tensors(...), $result)) : array_filter([$result]);
    }

    private static function assertTensor(array $expected, Tensor $actual, string $subject): void
    {
        self::assertSame(
            [$expected['shape'], $expected['isFloat']],
            [$actual->shape(), $actual->isFloatingPoint()],
            $subject,
        );
        self::assertClose($expected['values'], $actual->flatten()->toArray(), $subject);
    }

    private static function assertClose(array $expected, array $actual, string $subject): void
    {
        self::assertEqualsWithDelta($expected, $actual, 2e-5 * max(0.1, ...array_map(abs(...), $expected)), $subject);
    }

    private static function assertSignature(array $expected, ?ReflectionMethod $method, string $subject): void
    {
        $expected = array_filter(
            $expected,
            static fn($each) => !in_array($each[0], ['dtype', 'min_value', 'max_value'], true),
        );
        $expected = array_map(static fn($each) => [
            LayerFixture::camelCase($each[0]),
            ...array_slice($each, 1),
        ], $expected);
        $actual = array_map(
            static fn(ReflectionParameter $each) => (
                $each->isOptional() ? [$each->name, $each->getDefaultValue()] : [$each->name]
            ),
            array_filter($method?->getParameters() ?? [], static fn($each) => !$each->isVariadic()),
        );
        // Through JSON, where 0 and 0.0 are the same and null and false are not.
        self::assertSame(json_encode(array_values($expected)), json_encode($actual), $subject);
    }
}
