<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformStep;

/** Turns uint8 levels into float32, from 0 to 1. */
final class ToTensor extends Transform
{
    public function __construct()
    {
        parent::__construct(new TransformStep('ToTensor', []));
    }
}
