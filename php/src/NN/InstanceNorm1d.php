<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\InstanceNorm;

/** Normalises each channel of each sequence by its own statistics. */
class InstanceNorm1d extends InstanceNorm
{
    protected const SHAPES = [2 => '[channels, length]', 3 => '[batch, channels, length]'];
}
