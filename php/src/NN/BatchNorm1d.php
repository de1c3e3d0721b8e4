<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\BatchNorm;

/** Normalises each channel over a batch of vectors or sequences; in eval mode, by its running statistics. */
class BatchNorm1d extends BatchNorm
{
    protected const SHAPES = [2 => '[batch, channels]', 3 => '[batch, channels, length]'];
}
