<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Generator;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * Positions of samples as an int64 vector on the CPU, which is outside PHP's heap.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Positions come as samplers, tensors or any iterable.
 */
final class Indices
{
    /** How many PHP holds at a time. */
    private const AT_ONCE = 4096;

    /** @param iterable<mixed> $positions */
    public static function of(iterable $positions, string $subject): Tensor
    {
        if ($positions instanceof BuiltInSampler) {
            return $positions->draw();
        }
        if ($positions instanceof Tensor && $positions->dim() === 1 && $positions->dtype() === DType::Int64) {
            return $positions->cpu()->clone();
        }
        [$chunks, $chunk] = [[], []];
        /** @var mixed $position */
        foreach ($positions as $position) {
            /** @var mixed $number */
            $number = $position instanceof Tensor && $position->dim() === 0 ? $position->item() : $position;
            $chunk[] = is_int($number)
                ? $number
                : throw new ArgumentException("{$subject} must give ints, not " . Show::value($number));
            if (count($chunk) === self::AT_ONCE) {
                [$chunks[], $chunk] = [Tensor::from($chunk, DType::Int64, 'cpu'), []];
            }
        }
        return Tensor::cat([...$chunks, Tensor::from($chunk, DType::Int64, 'cpu')]);
    }

    /** The same positions, if there is a sample at each. */
    public static function within(Tensor $indices, int $samples, string $subject): Tensor
    {
        foreach (count($indices) === 0 ? [] : [$indices->amin(), $indices->amax()] as $extreme) {
            self::expect($extreme->item(), $samples, $subject);
        }
        return $indices;
    }

    public static function expect(mixed $position, int $samples, string $subject): int
    {
        return is_int($position) && $position >= 0 && $position < $samples
            ? $position
            : throw new ArgumentException(
                "{$subject} asks for sample " . Show::value($position) . ", but there are {$samples}, numbered from 0",
            );
    }

    /** @return Generator<int, int> */
    public static function each(Tensor $indices): Generator
    {
        for ($start = 0; $start < count($indices); $start += self::AT_ONCE) {
            foreach (self::some($indices, $start, min(self::AT_ONCE, count($indices) - $start)) as $at => $index) {
                yield $start + $at => $index;
            }
        }
    }

    /** @return list<int> */
    public static function some(Tensor $indices, int $start, int $length): array
    {
        /** @var list<int> */
        return $indices->narrow(0, $start, $length)->toArray();
    }

    /**
     * @template T
     * @param iterable<T> $sampler
     * @return iterable<T>
     */
    public static function repeatable(iterable $sampler): iterable
    {
        return $sampler instanceof Generator
            ? throw new ArgumentException(
                'a sampler is read in every epoch, and a generator only once; pass an array or an IteratorAggregate',
            )
            : $sampler;
    }
}
