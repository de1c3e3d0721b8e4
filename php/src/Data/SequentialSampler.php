<?php

declare(strict_types=1);

namespace Talario\Data;

use Countable;
use Override;
use Talario\Internal\Loading\BuiltInSampler;
use Talario\Tensor;

/** Every position, in order. */
final class SequentialSampler extends BuiltInSampler
{
    /** @param Countable|array<mixed> $dataSource */
    public function __construct(
        public readonly Countable|array $dataSource,
    ) {}

    #[Override]
    public function count(): int
    {
        return count($this->dataSource);
    }

    /** @internal */
    #[Override]
    public function draw(): Tensor
    {
        return Tensor::arange(count($this), device: 'cpu');
    }
}
