<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\NN\Module;

/** Has not opted in. */
final class Plain extends Module
{
    public static int $constructed = 0;

    public function __construct()
    {
        self::$constructed++;
    }
}
