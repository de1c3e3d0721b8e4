<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

/** @internal */
abstract class MaxPool extends Layer
{
    /**
     * @param int|list<int> $kernelSize
     * @param int|list<int>|null $stride the window's size by default
     * @param int|list<int> $padding
     * @param int|list<int> $dilation
     */
    public function __construct(
        public readonly int|array $kernelSize,
        public readonly int|array|null $stride = null,
        public readonly int|array $padding = 0,
        public readonly int|array $dilation = 1,
        public readonly bool $returnIndices = false,
        public readonly bool $ceilMode = false,
    ) {}
}
