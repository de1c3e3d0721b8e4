<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Closure;
use Talario\DType;
use Talario\Engine;
use Talario\Internal\Quantized;
use Talario\NN\Functional as F;
use Talario\Precision;
use Talario\Tensor;

/**
 * Runs the families of kernels on a device, with their gradients, and compares the results with the CPU's.
 *
 * @internal
 */
final class KernelCheck
{
    /** How far a device that is not exact may be from the CPU, as a share of the largest value. */
    private const TOLERANCE = 1e-3;

    /** The same on matrix units, whose factors may have only 8 bits. */
    private const FAST_TOLERANCE = 3e-2;

    /** @return list<string> the families whose results are wrong */
    public static function failures(string $device, bool $isExact): array
    {
        $families = self::families();
        $failures = self::wrong($families, $device, $isExact ? 0 : self::TOLERANCE);
        Engine::setPrecision(Precision::Fast);
        try {
            $fast = ['fast products' => $families['products'], 'fast attention' => $families['attention']];
            return [...$failures, ...self::wrong($fast, $device, self::FAST_TOLERANCE)];
        } finally {
            Engine::setPrecision(Precision::Exact);
        }
    }

    /** A tolerance of 0 asks for the same bits. */
    public static function agree(Tensor $got, Tensor $expected, float $tolerance): bool
    {
        return $tolerance === 0.0
            ? $got->toBytes() === $expected->toBytes()
            : $got->sub($expected)->abs()->max()->item() <= ($tolerance * $expected->abs()->max()->item());
    }

    /**
     * @param array<string, array{list<int>, Closure(Tensor): Tensor}> $families
     * @return list<string>
     */
    private static function wrong(array $families, string $device, float $tolerance): array
    {
        $wrong = [];
        foreach ($families as $name => [$shape, $compute]) {
            Engine::manualSeed(1);
            $input = Tensor::randn($shape, device: 'cpu');
            [$got, $expected] = [self::run($compute, $input, $device), self::run($compute, $input, 'cpu')];
            if (!self::agree($got[0], $expected[0], $tolerance) || !self::agree($got[1], $expected[1], $tolerance)) {
                $wrong[] = $name;
            }
        }
        return $wrong;
    }

    /**
     * The sizes are odd, so that tiles have ragged edges.
     *
     * @return array<string, array{list<int>, Closure(Tensor): Tensor}> the shape of the input, and what is done to it
     */
    private static function families(): array
    {
        $quantized = static fn(Tensor $x): Tensor => Quantized::linear(
            $x->detach()->narrow(0, 0, 3),
            Quantized::quantize($x->detach()->to('cpu'), 'Q4_0')->to($x->device()),
            'Q4_0',
        );
        return [
            'elementary functions' => [
                [999],
                static fn(Tensor $x): Tensor => $x->sin()->exp()->div($x->abs()->log1p()->add(1))->erf(),
            ],
            'float16' => [[999], static fn(Tensor $x): Tensor => $x->to(DType::Float16)->float()],
            'random numbers' => [[999], static fn(Tensor $x): Tensor => F::dropout($x, 0.3)],
            'sums' => [[3, 4999], static fn(Tensor $x): Tensor => $x->sum(1)],
            'softmax' => [[37, 101], static fn(Tensor $x): Tensor => $x->softmax(1)],
            'products' => [[381, 67], static fn(Tensor $x): Tensor => $x->matmul($x->detach()->t())],
            'quantised products' => [[37, 96], $quantized],
            'convolution' => [
                [3, 5, 13, 13],
                static fn(Tensor $x): Tensor => F::conv2d(
                    $x,
                    $x->detach()->narrow(2, 0, 3)->narrow(3, 0, 3),
                    padding: 1,
                ),
            ],
            'pooling' => [[3, 5, 13, 13], static fn(Tensor $x): Tensor => F::maxPool2d($x, 3, 2)],
            'attention' => [
                [1, 3, 37, 16],
                static fn(Tensor $x): Tensor => F::scaledDotProductAttention($x, $x, $x, isCausal: true),
            ],
            'sorting and indexing' => [[3, 333], static fn(Tensor $x): Tensor => $x->gather(1, $x->argsort(1))],
            'running sums' => [[3, 333], static fn(Tensor $x): Tensor => $x->cumsum(1)],
        ];
    }

    /**
     * @param Closure(Tensor): Tensor $compute
     * @return array{Tensor, Tensor} the result and the gradient, on the CPU
     */
    private static function run(Closure $compute, Tensor $input, string $device): array
    {
        Engine::manualSeed(2);
        $x = $input->to($device)->detach()->requiresGrad_();
        $y = $compute($x);
        if ($y->requiresGrad()) {
            $y->backward($y->detach());
        }
        return [$y->detach()->to('cpu'), ($x->grad() ?? $x)->detach()->to('cpu')];
    }
}
