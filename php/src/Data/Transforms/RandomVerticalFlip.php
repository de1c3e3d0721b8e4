<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Mirrors an image from top to bottom, with probability `p`. */
final class RandomVerticalFlip extends Transform
{
    public function __construct(float $p = 0.5)
    {
        Check::between('RandomVerticalFlip', 0, 1, ['p' => $p]);
        parent::__construct(new TransformStep('RandomVerticalFlip', ['p' => $p], isRandom: true));
    }
}
