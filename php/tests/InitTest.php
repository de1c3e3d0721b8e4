<?php

declare(strict_types=1);

namespace Talario\Tests;

use ReflectionMethod;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\NN\Init;
use Talario\Tensor;

require_once __DIR__ . '/LayerFixture.php';

final class InitTest extends TestCase
{
    public static function initialisers(): iterable
    {
        return LayerFixture::provide('initialisers');
    }

    /** @dataProvider initialisers */
    public function testItFillsAParameterWithPyTorchsDistribution(array $case): void
    {
        $method = new ReflectionMethod(Init::class, LayerFixture::camelCase($case['name']));
        self::assertSame(
            array_diff(array_column($case['signature'], 0), ['generator']),
            array_column($method->getParameters(), 'name'),
        );
        $parameter = Tensor::full([100, 20, 3, 2], NAN, requiresGrad: true);
        self::assertSame($parameter, $method->invoke(null, $parameter, ...$case['args']));
        self::assertTrue($parameter->isLeaf() && $parameter->requiresGrad());
        $expected = $case['distribution'];
        self::assertEqualsWithDelta(
            $expected,
            LayerFixture::distribution($parameter),
            0.03 * ($expected[4] - $expected[0]),
        );
    }

    public function testTruncNormalStaysInItsBoundsHoweverFarOut(): void
    {
        foreach ([[-0.5, 0.25], [-1.0, 1.0], [30.0, INF], [-INF, -1e6], [1e30, 2e30]] as [$a, $b]) {
            $values = Init::truncNormal_(Tensor::zeros([5000]), a: $a, b: $b);
            self::assertTrue($values->ge($a)->logicalAnd($values->le($b))->all()->item(), "from {$a} to {$b}");
        }
        // The tail past z is nearly exponential, with a mean of 1 / z.
        self::assertEqualsWithDelta(
            30 + (1 / 30),
            Init::truncNormal_(Tensor::zeros([5000]), a: 30, b: INF)
                ->mean()
                ->item(),
            0.002,
        );
    }

    public function testOrthogonalHasOrthonormalRowsOrColumns(): void
    {
        foreach ([[1, 1], [1, 5], [7, 3], [3, 2, 4], [200, 200]] as $shape) {
            $matrix = Init::orthogonal_(Tensor::zeros($shape), gain: 2)->flatten(1);
            $wide = $matrix->size(0) > $matrix->size(1) ? $matrix->t() : $matrix;
            $error = ($wide->matmul($wide->t()) / 4) - Tensor::eye(count($wide));
            self::assertLessThan(2e-6, $error->abs()->amax()->item(), json_encode($shape));
        }
    }

    public function testEyeAndGains(): void
    {
        self::assertSame(
            [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
            Init::eye_(Tensor::ones([2, 3], requiresGrad: true))->toArray(),
        );
        self::assertEqualsWithDelta(
            [1, 1, 1.666_666_7, 1.414_213_6, 1.414_142_9, 0.75, 1.386_750_5],
            [
                ...array_map(Init::calculateGain(...), ['conv2d', 'sigmoid', 'tanh', 'relu', 'leaky_relu', 'selu']),
                Init::calculateGain('leaky_relu', 0.2),
            ],
            1e-7,
        );
    }

    public function testAnEmptyTensorIsLeftAlone(): void
    {
        foreach (['xavierUniform_', 'kaimingNormal_', 'orthogonal_', 'truncNormal_', 'eye_'] as $name) {
            self::assertSame([[], []], Init::$name(Tensor::zeros([2, 0]))->toArray());
        }
    }

    public function testBadArgumentsAreNamed(): void
    {
        [$row, $matrix, $ints] = [Tensor::zeros([3]), Tensor::zeros([3, 3]), Tensor::zeros([3, 3], DType::Int64)];
        $mistakes = [
            [ShapeException::class, '2 or more dimensions, not shape [3]', static fn() => Init::xavierNormal_($row)],
            [ShapeException::class, 'orthogonal_: the tensor must', static fn() => Init::orthogonal_($row)],
            [ShapeException::class, 'eye_: the tensor must have 2', static fn() => Init::eye_($row)],
            [DTypeException::class, 'not int64', static fn() => Init::orthogonal_($ints)],
            [DTypeException::class, 'not int64', static fn() => Init::truncNormal_($ints)],
            [ArgumentException::class, "not 'fanIn'", static fn() => Init::kaimingNormal_($matrix, mode: 'fanIn')],
            [ArgumentException::class, "'selu'], not 'gelu'", static fn() => Init::calculateGain('gelu')],
            [ArgumentException::class, 'gain must be 0 or more', static fn() => Init::xavierUniform_($matrix, -1)],
            [
                ArgumentException::class,
                'not 0.0, 1.0, 2.0 and 1.0',
                static fn() => Init::truncNormal_($row, a: 2, b: 1),
            ],
            [ArgumentException::class, 'not 0.0, NAN', static fn() => Init::truncNormal_($row, std: NAN)],
        ];
        foreach ($mistakes as $mistake) {
            self::assertThrows(...$mistake);
        }
    }
}
