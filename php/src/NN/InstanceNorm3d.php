<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\InstanceNorm;

/** Normalises each channel of each volume by its own statistics. */
class InstanceNorm3d extends InstanceNorm
{
    protected const SHAPES = [4 => '[channels, depth, height, width]', 5 => '[batch, channels, depth, height, width]'];
}
