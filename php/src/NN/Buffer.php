<?php

declare(strict_types=1);

namespace Talario\NN;

use Attribute;

/** Marks a module's tensors as state that is moved with it, and not trained. */
#[Attribute(Attribute::TARGET_PROPERTY | Attribute::TARGET_PARAMETER)]
final class Buffer
{
    /** @param bool $persistent whether the tensors are in the state dict */
    public function __construct(
        public readonly bool $persistent = true,
    ) {}
}
