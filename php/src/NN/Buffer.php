<?php

declare(strict_types=1);

namespace Talario\NN;

use Attribute;

/** Marks a module's tensors as state that is saved and moved with it, and not trained. */
#[Attribute(Attribute::TARGET_PROPERTY | Attribute::TARGET_PARAMETER)]
final class Buffer {}
