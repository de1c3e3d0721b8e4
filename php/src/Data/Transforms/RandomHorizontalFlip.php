<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Mirrors an image from left to right, with probability `p`. */
final class RandomHorizontalFlip extends Transform
{
    public function __construct(float $p = 0.5)
    {
        Check::between('RandomHorizontalFlip', 0, 1, ['p' => $p]);
        parent::__construct(new TransformStep('RandomHorizontalFlip', ['p' => $p], isRandom: true));
    }
}
