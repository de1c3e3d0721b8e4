<?php

declare(strict_types=1);

namespace Talario\Tests;

use ArgumentCountError;
use Error;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\NN\Functional as F;
use Talario\TalarioException;
use Talario\Tensor;
use TypeError;

final class TensorTest extends TestCase
{
    public function testArraysRoundTripInTheDtypeOfTheirHighestNumber(): void
    {
        $cases = [
            [[[1, 2], [3, PHP_INT_MAX]], DType::Int64, [2, 2]],
            [[0.5, -INF], DType::Float32, [2]],
            [[true, false], DType::Bool, [2]],
            [7, DType::Int64, []],
            [[[], []], DType::Float32, [2, 0]],
        ];
        foreach ($cases as [$data, $dtype, $shape]) {
            $tensor = Tensor::from($data);
            self::assertSame([$data, $dtype, $shape], [$tensor->toArray(), $tensor->dtype(), $tensor->shape()]);
        }
        self::assertSame([1.0, 2.0, 2.5], Tensor::from([true, 2, 2.5])->toArray());
        self::assertSame([0.099_975_585_937_5], Tensor::from([0.1], DType::Float16)->toArray());
    }

    public function testListsWithGapsAndReferencesReadInOrder(): void
    {
        [$data, $shared] = [[5 => 1, 2 => 2, 9 => 3], 4];
        unset($data[2]);
        $data[] = &$shared;
        self::assertSame([1, 3, 4], Tensor::from($data)->toArray());
    }

    public function testBadArraysAreNamedWithTheirPosition(): void
    {
        $endless = [];
        $endless[] = &$endless;
        $vast = array_fill(0, 2000, array_fill(0, 2000, array_fill(0, 2000, 0)));
        $cases = [
            [
                ShapeException::class,
                'from: the array is ragged: $data[1] has 1 elements, where the first has 2',
                [[1, 2], [3]],
            ],
            [ShapeException::class, '$data[1] is a number', [[1], 2]],
            [ShapeException::class, '$data[1] is an array', [1, [2]]],
            [ShapeException::class, 'nested more than 8 deep', $endless],
            [ShapeException::class, 'past the limit', $vast],
            [DTypeException::class, '$data[0][1] is of type string', [[1, '2']]],
            [DTypeException::class, '$data[0] is of type null', [null]],
            [ArgumentException::class, "has the key 'age'", [['age' => 1]]],
        ];
        foreach ($cases as [$class, $message, $data]) {
            self::assertThrows($class, $message, static fn() => Tensor::from($data));
        }
        self::assertThrows(
            DTypeException::class,
            '256, at $data[1], does not fit uint8',
            static fn() => Tensor::from([0, 256], DType::UInt8),
        );
        self::assertThrows(
            DTypeException::class,
            'does not fit int64',
            static fn() => Tensor::from([NAN], DType::Int64),
        );
    }

    public function testBytesAreRowMajorAndLittleEndian(): void
    {
        $tensor = Tensor::fromBytes(pack('g*', 1, 2, 3, 4, 5, 6), [2, 3], DType::Float32);
        self::assertSame(pack('g*', 1, 4, 2, 5, 3, 6), $tensor->t()->toBytes());
        self::assertThrows(
            ShapeException::class,
            'takes 8 bytes, but 3 were given',
            static fn() => Tensor::fromBytes('abc', [1], DType::Int64),
        );
        self::assertThrows(
            ArgumentException::class,
            'byte 1 is 2',
            static fn() => Tensor::fromBytes("\1\2", [2], DType::Bool),
        );
    }

    public function testNamedArgumentsSkipDefaults(): void
    {
        $x = Tensor::ones([2, 3], requiresGrad: true);
        self::assertSame([1, 1], $x->sum(keepdim: true)->shape());
        self::assertSame([2.0, 2.0, 2.0], $x->sum(dim: 0)->toArray());
        self::assertSame(
            [0.0, 0.0],
            F::crossEntropy($x, Tensor::from([1, 1]), reduction: 'none', ignoreIndex: 1)->toArray(),
        );
        self::assertSame([DType::UInt8, 'cpu'], [
            $x->to('cpu', DType::UInt8)->dtype(),
            $x->to(dtype: DType::Bool)->device(),
        ]);
    }

    public function testDeclaredTypesAreEnforcedAsPhpDoes(): void
    {
        $x = Tensor::ones([2]);
        self::assertSame([3.0, 3.0], $x->uniform_(3, 3)->toArray());
        self::assertThrows(
            TypeError::class,
            'Argument #1 ($dim) must be of type int, string given',
            static fn() => $x->softmax('0'),
        );
        self::assertThrows(
            TypeError::class,
            'must be of type Talario\Tensor, null given',
            static fn() => $x->matmul(null),
        );
        self::assertThrows(ArgumentCountError::class, 'expects exactly 1 argument, 0 given', $x->matmul(...));
        self::assertThrows(
            ArgumentException::class,
            'size must hold only integers',
            static fn() => Tensor::zeros([2.0]),
        );
        self::assertThrows(
            ArgumentException::class,
            "'mean', 'sum' or 'none', not 'avg'",
            static fn() => F::mseLoss($x, $x, reduction: 'avg'),
        );
        self::assertThrows(Error::class, 'private', static fn() => new Tensor());
        $weak = '$x = Tensor::ones([2]); echo $x->mul("1.5")->sum("0")->item(); try { $x->mul("a"); } catch (TypeError) { echo "!"; }';
        self::assertSame([0, '3!'], self::script($weak));
    }

    public function testErrorsAreTalarioExceptionsWithTheValues(): void
    {
        $message = 'matmul: cannot multiply [2, 3] by [2]; the inner sizes 3 and 2 differ';
        self::assertThrows(
            TalarioException::class,
            $message,
            static fn() => Tensor::ones([2, 3])->matmul(Tensor::ones([2])),
        );
        self::assertThrows(
            ShapeException::class,
            'past the limit',
            static fn() => Tensor::zeros([PHP_INT_MAX, PHP_INT_MAX]),
        );
        self::assertThrows(ShapeException::class, 'negative size', static fn() => Tensor::zeros([-1]));
        self::assertThrows(ShapeException::class, 'has 2 elements', static fn() => Tensor::ones([2])->item());
    }

    public function testInPlaceOpsReturnTheSameObjectAndShowThroughViews(): void
    {
        $x = Tensor::zeros([2, 2]);
        $column = $x->t()[0];
        self::assertSame($column, $column->add_(5));
        self::assertSame([[5.0, 0.0], [5.0, 0.0]], $x->toArray());
    }
}
