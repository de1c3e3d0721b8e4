<?php

declare(strict_types=1);

namespace Talario\Autograd;

use AllowDynamicProperties;
use Talario\Tensor;

/** What a custom function's `forward` leaves for its `backward`. Anything but a tensor can be set as a property. */
#[AllowDynamicProperties]
final class Context
{
    /** @var list<?Tensor> */
    private array $saved = [];

    /**
     * @internal
     * @param list<bool> $needsInputGrad whether each argument needs a gradient
     */
    public function __construct(
        public readonly array $needsInputGrad,
    ) {}

    /** Keeps tensors for `backward`, which throws if one has been written to since. */
    public function saveForBackward(?Tensor ...$tensors): void
    {
        $this->saved = array_values($tensors);
    }

    /** @return list<?Tensor> */
    public function savedTensors(): array
    {
        return $this->saved;
    }
}
