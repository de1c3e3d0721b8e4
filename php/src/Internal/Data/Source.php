<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Internal\Handle;
use Talario\Tensor;

/**
 * Where a dataset's rows are: in tensors, or in a native table. Either can stand in for the other.
 *
 * @internal
 */
interface Source
{
    public function count(): int;

    /** How many numbers a sample stands for. */
    public function width(): int;

    /** The name of the label's column. */
    public function label(): ?string;

    /** @return array<array-key, string> */
    public function schema(): array;

    /** A view of rows that are there. */
    public function slice(int $offset, int $length): self;

    public function take(Tensor $rows): self;

    /** All columns, the label's among them. */
    public function frame(): Handle;

    /** A table of the label's column alone. */
    public function labelFrame(): Handle;

    public function tensors(): TensorSource;
}
