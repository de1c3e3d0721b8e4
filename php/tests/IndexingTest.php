<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\DTypeException;
use Talario\Exception\IndexException;
use Talario\Exception\ShapeException;
use Talario\Tensor;
use TypeError;

final class IndexingTest extends TestCase
{
    /** A JSON index: tensors are objects. */
    private static function index(mixed $item): mixed
    {
        return match (true) {
            is_object($item) => Tensor::from($item->tensor),
            is_array($item) => array_map(self::index(...), $item),
            default => $item,
        };
    }

    public function testReadsWritesAndGradientsMatchPyTorch(): void
    {
        $cases = json_decode(file_get_contents(__DIR__ . '/fixtures/indexing.json'));
        foreach (['cpu', self::vulkan()['id']] as $device) {
            Engine::setDefaultDevice($device);
            $counting = static fn(array $shape) => Tensor::arange(1.0, array_product($shape) + 1)->reshape($shape);
            foreach ($cases as $case) {
                [$index, $name] = [self::index($case->index), json_encode($case->index)];
                $x = $counting([2, 3, 4])->requiresGrad_();
                $picked = $x[$index];
                self::assertSame($case->shape, $picked->shape(), $name);
                $value = (-$counting($case->shape))->requiresGrad_();
                [$written, $untracked, $filled] = [clone $x, clone $x->detach(), clone $x->detach()];
                $written[$index] = $value;
                $untracked[$index] = $value->detach();
                $filled[$index] = 0;
                (($picked * $counting($case->shape))->sum() + ($written * $counting([2, 3, 4]))->sum())->backward();

                $got = [$picked, $written, $filled, $x->grad(), $value->grad()];
                self::assertSame(
                    $case->results,
                    array_map(static fn($all) => $all->flatten()->long()->toArray(), $got),
                    $name,
                );
                self::assertTrue($untracked->equal($written), $name);
            }
        }
    }

    public function testSlicesAreViewsAndCompoundAssignmentWritesThrough(): void
    {
        $x = Tensor::arange(6)->reshape([2, 3]);
        $x[':, 1:']['-1']->mul_(10);
        $x[$x->lt(2)] += 7;
        $x['0, ::2'] = [-1, -2];
        self::assertSame([[-1, 8, -2], [3, 40, 50]], $x->toArray());
        self::assertSame([true, false], [$x->offsetExists('0, 1:'), $x->offsetExists('0, 0, 0')]);
    }

    public function testAWriteReadsAllOfItsValueAndItsIndicesFirst(): void
    {
        $x = Tensor::from([2, 0, 1]);
        $x[[1, 2, 0]] = $x;
        self::assertSame([1, 2, 0], $x->toArray());
        $x[$x] = Tensor::from([7, 8, 9]);
        self::assertSame([9, 7, 8], $x->toArray());
    }

    public function testFillingUnderAMaskDoesNotWaitForTheDevice(): void
    {
        $x = Tensor::arange(4);
        Engine::synchronize();
        $flushes = Engine::stats()['flushes'];
        $x[$x->ge(2)] = 0;
        self::assertSame([$flushes, [0, 1, 0, 0]], [Engine::stats()['flushes'], $x->toArray()]);
    }

    public function testMistakesAreNamed(): void
    {
        $x = Tensor::zeros([2, 3]);
        $mistakes = [
            [ArgumentException::class, "indexing: 'a:b' is not an integer, a slice", 'a:b'],
            [ArgumentException::class, "'1:2:3:4' is not", '1:2:3:4'],
            [IndexException::class, 'step must be 1 or more, not -1; to reverse, use flip()', '::-1'],
            [IndexException::class, 'fewer than the 3 dimensions that are indexed', '0, 0, 0'],
            [IndexException::class, "only one '...'", '..., ...'],
            [IndexException::class, 'a mask of shape [3] does not fit [2, 3]', Tensor::from([true, false, true])],
            [IndexException::class, 'indices of shapes [2] and [3] do not broadcast', [[0, 1], [0, 1, 2]]],
            [IndexException::class, 'indexing: index 3 is out of range for 3 positions', [[0], [3]]],
            [IndexException::class, 'index -3 is out of range for 2 positions', [-3]],
            [DTypeException::class, 'must be int64 or bool, not float32', Tensor::zeros([1])],
            [TypeError::class, 'not float', 1.5],
        ];
        foreach ($mistakes as [$class, $message, $index]) {
            self::assertThrows($class, $message, static fn() => $x[$index]->toArray());
        }
        self::assertThrows(
            ShapeException::class,
            'shape [2] does not broadcast to the [1, 3]',
            static fn() => $x[[0]] = [1, 2],
        );
        self::assertThrows(
            IndexException::class,
            'index 3 is out of range',
            static function () use ($x): void {
                $x[[[0], [3]]] = 1;
                Engine::synchronize();
            },
        );
        self::assertSame(0.0, $x->sum()->item());
        $x->requiresGrad_();
        self::assertThrows(AutogradException::class, 'a leaf that requires a gradient', static fn() => $x[[0]] = 1);
    }
}
