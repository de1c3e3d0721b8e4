<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Exception\ArgumentException;

/** Several transforms in a row. */
final class Compose extends Transform
{
    /** @param iterable<mixed> $transforms */
    public function __construct(iterable $transforms)
    {
        $steps = [];
        /** @var mixed $transform */
        foreach ($transforms as $transform) {
            if (!$transform instanceof Transform) {
                throw new ArgumentException(
                    'a transform must be one of Talario\Data\Transforms, not '
                    . get_debug_type($transform)
                    . '. PHP cannot run on the worker threads, so do other work in a collateFn',
                );
            }
            array_push($steps, ...$transform->steps());
        }
        parent::__construct(...$steps);
    }
}
