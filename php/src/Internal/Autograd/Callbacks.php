<?php

declare(strict_types=1);

namespace Talario\Internal\Autograd;

use Closure;
use Talario\Exception\AutogradException;
use Talario\Internal\Native;
use Talario\Tensor;

/**
 * Keeps the functions that the native tape calls. The tape holds only a ticket number for each.
 *
 * @internal
 */
final class Callbacks
{
    /** @var array<int, Closure(list<Tensor>, list<Tensor>): list<?Tensor>> */
    private static array $functions = [];

    /** @param Closure(list<Tensor>, list<Tensor>): list<?Tensor> $function */
    public static function keep(int $ticket, Closure $function): void
    {
        self::$functions[$ticket] = $function;
        self::sweep();
    }

    /** Frees the functions that the tape has let go of. They may hold the last of other tapes. */
    public static function sweep(): void
    {
        while (($tickets = Native::releasedTickets()) !== []) {
            foreach ($tickets as $ticket) {
                unset(self::$functions[$ticket]);
            }
        }
    }

    /**
     * Called by the backward pass.
     *
     * @param list<Tensor> $first
     * @param list<Tensor> $second
     * @return list<?Tensor>
     */
    public static function run(int $ticket, array $first, array $second): array
    {
        $function = self::$functions[$ticket] ?? throw new AutogradException(
            'backward: it reached a result of a checkpoint whose function has thrown',
        );
        return $function($first, $second);
    }
}
