<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\BatchNorm;

/** Normalises each channel over a batch of images; in eval mode, by its running statistics. */
class BatchNorm2d extends BatchNorm
{
    protected const SHAPES = [4 => '[batch, channels, height, width]'];
}
