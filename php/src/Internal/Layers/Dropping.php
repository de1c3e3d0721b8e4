<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\Internal\Settings;

/** @internal */
abstract class Dropping extends Layer
{
    /** @param float $p the chance of being zeroed */
    public function __construct(
        public float $p = 0.5,
        public readonly bool $inplace = false,
    ) {
        Settings::between(Settings::owner($this), 0, 1, ['p' => $p]);
    }
}
