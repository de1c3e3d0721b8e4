<?php

declare(strict_types=1);

namespace Talario\Autograd;

use Closure;

/** Removes the hook that it was returned for. Dropping it leaves the hook in place. */
final class RemovableHandle
{
    /**
     * @internal
     * @param Closure(): void $remove
     */
    public function __construct(
        private readonly Closure $remove,
    ) {}

    /** Removes the hook, if it is still there. */
    public function remove(): void
    {
        ($this->remove)();
    }
}
