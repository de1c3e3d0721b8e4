<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\Persistable;
use Talario\PersistsArguments;

/** Holds anything, as an estimator holds its statistics. */
final class Bag implements Persistable
{
    use PersistsArguments;

    public function __construct(
        public mixed $content,
    ) {}
}
