<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Autograd;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\NN\Functional as F;
use Talario\Tensor;

/** What random samples do not reach: NaN, infinities, ties, empty tensors and large integers. */
final class OpEdgesTest extends TestCase
{
    public function testOrderStatisticsTakeNanAndTiesAsPyTorchDoes(): void
    {
        $x = Tensor::from([
            [2.0, 1.0, 2.0, 2.0, 3.0],
            [1.0, NAN, 0.0, NAN, 5.0],
        ]);
        self::assertValues([[2, NAN], [2, 1]], $x->median(1));
        self::assertValues([[1, 0], [1, 2]], $x->kthvalue(1));
        self::assertValues(
            [
                [2, 2, 2, 2, 3, 1, NAN, NAN, NAN, NAN],
                [0, 0, 2, 3, 4, 0, 1,   1,   3,   3],
            ],
            $x->cummax(1),
        );
        self::assertValues([[1.5, NAN], [1, NAN, 3, NAN]], [
            $x->quantile(0.125, 1),
            $x->quantile(Tensor::from([0.0, 1.0]), 1),
        ]);
        self::assertValues([[10, 6], [2, 2], [NAN]], [$x->nansum(1), $x->nanmean(1), Tensor::zeros([0])->median()]);

        $steps = Tensor::arange(4.0);
        $methods = ['linear' => 1.5, 'lower' => 1, 'higher' => 2, 'nearest' => 2, 'midpoint' => 1.5];
        foreach ($methods as $method => $expected) {
            $both = array_map(static fn($q) => $steps->quantile($q, interpolation: $method), [0.5, Tensor::from(0.5)]);
            self::assertValues([[$expected], [$expected]], $both);
        }
    }

    public function testALongLineHasTheMedianThatSortingGives(): void
    {
        $x = Tensor::arange(30_001)->mul(7919)->remainder(1000);
        [$values, $indices] = $x->sort();
        self::assertValues([[$values[15_000]->item()], [$indices[15_000]->item()]], $x->median(0));
    }

    public function testTiesShareAGradientOrGiveItToTheFirst(): void
    {
        $gradient = static function (callable $op): Tensor {
            $x = Tensor::from([2.0, 2.0, 0.0])->requiresGrad_();
            $op($x)->sum()->backward();
            return $x->grad();
        };
        $first = Tensor::from([0, 0, 0]);
        self::assertValues(
            [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 4], [1, 0, 0]],
            array_map($gradient, [
                static fn($x) => $x->median(),
                static fn($x) => Tensor::ones([1])->scatterReduce(0, $first, $x, 'amax'),
                static fn($x) => Tensor::ones([1])->scatterReduce(0, $first, $x, 'prod'),
                static fn($x) => F::embeddingBag(Tensor::from([[2, 0, 1]]), $x->unsqueeze(1), mode: 'max'),
            ]),
        );
    }

    public function testInfinitiesStayWhereTheyBelong(): void
    {
        $x = Tensor::from([0.0, -INF, -INF, -INF, 0.0])->requiresGrad_();
        $x->logcumsumexp(0)->sum()->backward();
        self::assertValues([[4.5, 0, 0, 0, 0.5]], [$x->grad()]);
        self::assertValues([[-INF, INF]], [Tensor::from([-INF, INF])->logaddexp(Tensor::from([-INF, INF]))]);
        self::assertValues([[0, NAN]], [Tensor::zeros([2])->xlogy(Tensor::from([0.0, NAN]))]);
        $huge = Tensor::from(3e38);
        self::assertValues([[log(6e38)], [log(6e38)]], [$huge->asinh(), $huge->acosh()]);

        $image = Tensor::from([[[[1.0, INF]]]]);
        $grid = Tensor::from([[[[9.0, 0.0], [-9.0, 9.0]]]]);
        self::assertValues([[0, 0], [INF, 1]], [
            F::gridSample($image, $grid),
            F::gridSample($image, $grid, 'nearest', 'border'),
        ]);
        self::assertValues([[INF]], [F::gridSample($image, $grid->narrow(2, 0, 1), paddingMode: 'border')]);
    }

    public function testOneValueFallsInTheMiddleBinHoweverLarge(): void
    {
        foreach ([3.0, 2.0 ** 24, -1e9] as $value) {
            self::assertValues([[0, 0, 2, 0]], [Tensor::from([$value, $value])->histc(4)]);
        }
    }

    public function testCeluHasNoCurvatureAtZero(): void
    {
        $x = Tensor::from([-1.0, 0.0, 1.0])->requiresGrad_();
        [$slope] = Autograd::grad(F::celu($x)->sum(), [$x], createGraph: true);
        self::assertValues([[exp(-1), 1, 1], [exp(-1), 0, 0]], [$slope, ...Autograd::grad($slope->sum(), [$x])]);
    }

    public function testIdsKeepEveryBit(): void
    {
        $id = (1 << 53) + 1;
        foreach ([1, 1 << 40] as $gap) {
            $ids = Tensor::from([$id + $gap, $id, $id + $gap]);
            $found = array_map(
                static fn($part) => $part->toArray(),
                $ids->unique(returnInverse: true, returnCounts: true),
            );
            self::assertSame([[$id, $id + $gap], [1, 0, 1], [1, 2]], $found);
        }
        self::assertSame([PHP_INT_MIN, PHP_INT_MAX], Tensor::from([PHP_INT_MAX, PHP_INT_MIN])->unique()->toArray());
        $near = Tensor::from([$id, $id - 1]);
        self::assertSame([true, false], Tensor::isin($near, Tensor::arange(20)->add($id))->toArray());
        self::assertSame([$id, $id], $near->cummax(0)[0]->toArray());
        self::assertSame([$id], Tensor::from([0])->scatterReduce(0, Tensor::from([0, 0]), $near, 'amax')->toArray());
        self::assertValues([[0, NAN, NAN], []], [
            Tensor::from([NAN, 0.0, NAN, -0.0])->unique(),
            Tensor::zeros([0])->unique(),
        ]);
    }

    public function testMistakesAreNamed(): void
    {
        [$x, $ids] = [Tensor::ones([2, 3]), Tensor::from([0, 1, 1])];
        $mistakes = [
            'quantile: q must be from 0 to 1, not 1.5' => static fn() => $x->quantile(1.5),
            'quantile: a q is not from 0 to 1' => static fn() => $x->quantile(Tensor::from([NAN])),
            'kthvalue: k is 4, but dimension -1 of [2, 3] has 3 elements' => static fn() => $x->kthvalue(4)[0],
            'histc: the range of the elements is not finite' => static fn() => $x->div(0)->histc(),
            'maskedScatter: the source has fewer elements' => static fn() => $x->maskedScatter($x->bool(), $x[0]),
            'gaussianNllLoss: a variance is negative' => static fn() => F::gaussianNllLoss($x, $x, -$x),
            'embeddingBag: the offsets must start at 0' => static fn() => F::embeddingBag($ids, $x, Tensor::from([1])),
            'and ascend' => static fn() => F::embeddingBag($ids, $x, Tensor::from([0, 2, 1])),
            'polygamma: n must be from 0 to 33, not -1' => static fn() => $x->polygamma(-1),
        ];
        foreach ($mistakes as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, static fn() => $call()->toArray());
        }
        self::assertThrows(
            ShapeException::class,
            'conv3d: the input [2, 3, 3, 3] has 2 channels, but a weight of shape [1, 3, 1, 1, 1] takes 3',
            static fn() => F::conv3d(Tensor::ones([2, 3, 3, 3]), Tensor::ones([1, 3, 1, 1, 1])),
        );
    }

    /** Compares each tensor's elements to five digits, with NaN equal to itself. */
    private static function assertValues(array $expected, array $tensors): void
    {
        $spelled = static fn(array $row) => array_map(static fn($x) => is_finite($x)
            ? sprintf('%.5g', $x + 0.0)
            : (string) $x, $row);
        $actual = array_map(static fn(Tensor $tensor) => $tensor->flatten()->toArray(), $tensors);
        self::assertSame(array_map($spelled, $expected), array_map($spelled, $actual));
    }
}
