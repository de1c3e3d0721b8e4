<?php

declare(strict_types=1);

namespace Talario\Data;

use ArrayAccess;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\BuiltInDataset;
use Talario\Internal\Loading\Indices;
use Talario\Internal\Loading\Samples;
use Talario\Internal\Loading\SubsetSamples;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/** The samples at some positions of a dataset. */
final class Subset extends BuiltInDataset
{
    /** int64, on the CPU. */
    public readonly Tensor $indices;

    /**
     * @param Dataset|ArrayAccess<int, mixed>|array<mixed> $dataset
     * @param Tensor|iterable<int> $indices
     */
    public function __construct(
        public readonly Dataset|ArrayAccess|array $dataset,
        iterable $indices,
    ) {
        $whole = self::samples($dataset);
        $positions = Indices::within(Indices::of($indices, 'Subset: indices'), count($whole), 'Subset: indices');
        $this->indices = $positions->clone();
        parent::__construct(new SubsetSamples($whole, $positions));
    }

    /**
     * Deals the samples out at random, as `random_split` does.
     *
     * @param Dataset|ArrayAccess<int, mixed>|array<mixed> $dataset
     * @param iterable<int|float> $lengths counts that add up to the dataset's, or shares that add up to 1
     * @return list<self>
     */
    public static function randomSplit(Dataset|ArrayAccess|array $dataset, iterable $lengths): array
    {
        $count = count(self::samples($dataset));
        $sizes = self::sizes(iterator_to_array($lengths, preserve_keys: false), $count);
        $parts = Tensor::randperm($count, device: 'cpu')->split($sizes);
        return array_map(static fn(Tensor $part): self => new self($dataset, $part), $parts);
    }

    /**
     * @param list<mixed> $lengths
     * @return list<int>
     */
    private static function sizes(array $lengths, int $count): array
    {
        $numbers = TypeCheck::floats($lengths, 'randomSplit: lengths');
        Check::atLeast('randomSplit', 0, ['a length' => min([0.0, ...$numbers])]);
        $areShares = abs(array_sum($numbers) - 1) < 1e-9;
        $sizes = array_map(static fn(float $length): int => (int) ($areShares ? $length * $count : $length), $numbers);
        if (!$areShares && ($sizes !== $lengths || array_sum($sizes) !== $count)) {
            throw new ArgumentException(
                "randomSplit: lengths must be ints that add up to {$count}, or add up to 1, not "
                    . Show::value($lengths),
            );
        }
        for ($part = 0; array_sum($sizes) < $count; $part++) {
            $sizes[$part % count($sizes)]++;
        }
        return $sizes;
    }

    private static function samples(mixed $dataset): Samples
    {
        return Samples::find($dataset) ?? throw new ArgumentException('Subset: the dataset must be Countable');
    }
}
