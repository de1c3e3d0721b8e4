<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Layer;

/** Returns its input. It takes the place of any layer, so it ignores the arguments that it is built with. */
class Identity extends Layer
{
    public function __construct(mixed ...$_ignored) {}

    public function forward(mixed $input): mixed
    {
        return $input;
    }
}
