<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\DType;
use Talario\Internal\Data\LabelEncoder;
use Talario\Tensor;

/**
 * The share of a table's rows that each class has.
 *
 * @internal
 */
final class ClassShares
{
    /** A class is rare below this part of an equal share: below 20%, of two classes. */
    public const RARE = 0.4;

    public readonly LabelEncoder $encoder;

    /** @var array<int, float> by class number, the rarest first */
    public readonly array $shares;

    public function __construct(Dataset $data)
    {
        $this->encoder = LabelEncoder::fit($data);
        $labels = $this->encoder->encode($data)->to('cpu');
        /** @var list<int> $counts */
        $counts = Tensor::zeros([count($this->encoder)], DType::Int64, 'cpu')
            ->indexAdd_(0, $labels, Tensor::onesLike($labels))
            ->toArray();
        $shares = array_map(static fn(int $count): float => $count / count($data), $counts);
        asort($shares);
        $this->shares = $shares;
    }

    /** @return list<int> the classes that have less than this part of an equal share, the rarest first */
    public function below(float $part): array
    {
        return array_keys(array_filter(
            $this->shares,
            fn(float $share): bool => $share < ($part / count($this->shares)),
        ));
    }
}
