<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Internal\Handle;
use Talario\Tensor;

/**
 * Where a dataset's rows are: in tensors, or in a native table. Each converts to the other.
 *
 * @internal
 */
interface Source
{
    public function count(): int;

    /** The number of features. A sparse column counts with its full width. */
    public function width(): int;

    /** The name of the label's column. */
    public function label(): ?string;

    /** @return array<array-key, string> */
    public function schema(): array;

    /**
     * How some columns were read from text, as a model saves it. Columns that did not come from text are left out.
     *
     * @param list<int|string> $columns
     * @return array<array-key, mixed>
     */
    public function formats(array $columns): array;

    /** A view of some rows, which must be in range. */
    public function slice(int $offset, int $length): self;

    public function take(Tensor $rows): self;

    /** All columns, the label's among them. */
    public function frame(): Handle;

    /** A table of the label's column alone. */
    public function labelFrame(): Handle;

    /** All columns but the label. */
    public function samples(): Tensor;

    public function tensors(): TensorSource;
}
