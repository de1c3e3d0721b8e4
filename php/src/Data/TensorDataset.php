<?php

declare(strict_types=1);

namespace Talario\Data;

use Talario\Internal\Loading\BuiltInDataset;
use Talario\Internal\Loading\TensorSamples;
use Talario\Tensor;

/** The rows of tensors, each of its own dtype and shape. With named arguments, a sample has those names. */
final class TensorDataset extends BuiltInDataset
{
    /** @var array<array-key, Tensor> */
    public readonly array $tensors;

    public function __construct(Tensor ...$tensors)
    {
        $this->tensors = $tensors;
        parent::__construct(new TensorSamples($tensors));
    }
}
