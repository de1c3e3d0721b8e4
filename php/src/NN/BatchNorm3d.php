<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\BatchNorm;

/** Normalises each channel over a batch of volumes; in eval mode, by its running statistics. */
class BatchNorm3d extends BatchNorm
{
    protected const SHAPES = [5 => '[batch, channels, depth, height, width]'];
}
