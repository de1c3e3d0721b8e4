<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\NN\Linear;

/** Does not keep its argument. */
final class Forgetful extends Linear
{
    public function __construct(int $width)
    {
        parent::__construct($width, $width);
    }
}
