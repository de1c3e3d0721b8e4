<?php

declare(strict_types=1);

namespace Talario\Data;

use Override;
use Talario\Internal\Loading\BuiltInSampler;
use Talario\Internal\Loading\Indices;
use Talario\Tensor;

/** Some positions, in a new random order for each epoch. */
final class SubsetRandomSampler extends BuiltInSampler
{
    private readonly Tensor $indices;

    /** @param Tensor|iterable<int> $indices */
    public function __construct(iterable $indices)
    {
        $this->indices = Indices::of($indices, 'SubsetRandomSampler: indices');
    }

    #[Override]
    public function count(): int
    {
        return count($this->indices);
    }

    /** @internal */
    #[Override]
    public function draw(): Tensor
    {
        return $this->indices->indexSelect(0, Tensor::randperm(count($this), device: 'cpu'));
    }
}
