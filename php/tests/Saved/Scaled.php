<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\NN\Identity;

/** Changes the argument that it keeps, so it cannot be built again from it. */
final class Scaled extends Identity
{
    public function __construct(
        public float $scale,
    ) {
        $this->scale *= 2;
    }
}
