<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\IndexException;
use Talario\Exception\ShapeException;
use Talario\Internal\Quantized;
use Talario\NN\Functional;
use Talario\Tensor;

/** @mago-expect lint:kan-defect Each test loops over formats. */
final class QuantizedTest extends TestCase
{
    private static function record(): array
    {
        return json_decode(file_get_contents(__DIR__ . '/fixtures/quantized.json'), true);
    }

    public function testBlocksHoldTheWeightsThatLlamaCppReads(): void
    {
        foreach (self::record()['decoded'] as $format => ['blocks' => $hex, 'weights' => $hash]) {
            $blocks = Tensor::fromBytes(hex2bin($hex), [2, strlen($hex) / 4], DType::UInt8);
            self::assertSame(
                $hash,
                hash('sha256', Quantized::dequantize($blocks, $format)->add(0)->toBytes()),
                $format,
            );
        }
    }

    public function testWeightsBecomeTheBlocksThatLlamaCppWrites(): void
    {
        $weights = Tensor::fromBytes(hex2bin(self::record()['weights']), [2, 64], DType::Float16);
        foreach (self::record()['encoded'] as $format => $hex) {
            foreach ([$weights, $weights->float()->t()->contiguous()->t()] as $weight) {
                self::assertSame($hex, bin2hex(Quantized::quantize($weight, $format)->toBytes()), $format);
            }
        }
    }

    public function testALayerIsCloseToItsFloatOne(): void
    {
        [$weight, $bias, $x] = [Tensor::randn([40, 96]), Tensor::randn([40]), Tensor::randn([2, 3, 96])];
        $exact = Functional::linear($x, $weight, $bias);
        foreach (['Q8_0' => 0.02, 'Q4_0' => 0.15] as $format => $bound) {
            $blocks = Quantized::quantize($weight, $format);
            $error = Quantized::linear($x, $blocks, $format, $bias)->sub($exact)->norm()->div($exact->norm());
            self::assertLessThan($bound, $error->item());
            self::assertSame([0, 40], Quantized::linear(Tensor::zeros([0, 96]), $blocks, $format)->shape());
            self::assertSame([2, 3, 0], Quantized::linear($x, $blocks->narrow(0, 0, 0), $format)->shape());
        }
    }

    public function testWhatDoesNotFitIsRefused(): void
    {
        [$x, $blocks] = [Tensor::ones([32]), Quantized::quantize(Tensor::ones([3, 32]), 'Q8_0')];
        $cases = [
            [ArgumentException::class, 'type IQ2_S', static fn() => Quantized::linear($x, $blocks, 'IQ2_S')],
            [ShapeException::class, '18 bytes, not 34', static fn() => Quantized::linear($x, $blocks, 'Q4_0')],
            [ShapeException::class, '[rows, bytes]', static fn() => Quantized::dequantize($blocks->flatten(), 'Q8_0')],
            [DTypeException::class, 'must be uint8', static fn() => Quantized::dequantize($blocks->float(), 'Q8_0')],
            [ShapeException::class, 'takes 32', static fn() => Quantized::linear($x->sum(), $blocks, 'Q8_0')],
            [ShapeException::class, 'gives 3', static fn() => Quantized::linear($x, $blocks, 'Q8_0', $x)],
            [DTypeException::class, 'must be float32', static fn() => Quantized::linear($x->long(), $blocks, 'Q8_0')],
            [DTypeException::class, 'must be int64', static fn() => Quantized::embedding($x, $blocks, 'Q8_0')],
            [
                IndexException::class,
                'index 3',
                static fn() => Quantized::embedding(Tensor::from([3]), $blocks, 'Q8_0')->toBytes(),
            ],
            [ShapeException::class, 'not 33', static fn() => Quantized::quantize(Tensor::ones([1, 33]), 'Q8_0')],
            [
                ArgumentException::class,
                'only be read',
                static fn() => Quantized::quantize(Tensor::ones([1, 256]), 'Q4_K'),
            ],
        ];
        foreach ([NAN, INF, 1e7] as $value) {
            foreach (['Q8_0', 'Q4_0'] as $format) {
                $weight = Tensor::from([[...array_fill(0, 31, 1.0), $value]]);
                $cases[] = [
                    ArgumentException::class,
                    'cannot hold',
                    static fn() => Quantized::quantize($weight, $format),
                ];
            }
        }
        foreach ($cases as [$class, $message, $action]) {
            self::assertThrows($class, $message, $action);
        }
    }
}
