<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\InstanceNorm;

/** Normalises each channel of each image by its own statistics. */
class InstanceNorm2d extends InstanceNorm
{
    protected const SHAPES = [3 => '[channels, height, width]', 4 => '[batch, channels, height, width]'];
}
