<?php

declare(strict_types=1);

namespace Talario\Internal\Autograd;

use Talario\Autograd\RemovableHandle;
use Talario\Exception\AutogradException;
use Talario\Internal\Native;
use Talario\Tensor;

/**
 * `Tensor::registerHook()`.
 *
 * @internal
 */
final class TensorHooks
{
    /** @param callable(Tensor): mixed $hook */
    public static function register(Tensor $tensor, callable $hook): RemovableHandle
    {
        [$ticket, $handle] = Native::attachHook($tensor);
        Callbacks::keep(
            $ticket,
            /** @param list<Tensor> $given */
            static fn(array $given): array => array_map(self::checked(...), array_map($hook, $given)),
        );
        return new RemovableHandle(static function () use ($handle): void {
            Native::removeHook($handle);
            Callbacks::sweep();
        });
    }

    private static function checked(mixed $result): ?Tensor
    {
        return $result === null || $result instanceof Tensor
            ? $result
            : throw new AutogradException(
                "a tensor's hook must return a tensor or null, not " . get_debug_type($result),
            );
    }
}
