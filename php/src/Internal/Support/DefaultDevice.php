<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use Closure;
use Talario\Engine;

/**
 * Runs a model's work where its weights are, whichever device has become the default since it was made.
 *
 * @internal
 */
final class DefaultDevice
{
    /**
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public static function with(string $device, Closure $work): mixed
    {
        $default = Engine::defaultDevice();
        if ($default === $device) {
            return $work();
        }
        try {
            Engine::setDefaultDevice($device);
            return $work();
        } finally {
            Engine::setDefaultDevice($default);
        }
    }
}
