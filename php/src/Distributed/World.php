<?php

declare(strict_types=1);

namespace Talario\Distributed;

use Talario\Internal\Collectives;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * The processes that `mpirun` or `srun` has started together. Without a launcher, it is this process alone.
 *
 * Every process must call the same collectives in the same order, on tensors of one shape and dtype, or all get an
 * `ArgumentException`. Once a process has failed or ended, a collective that needs it throws `DeviceException`.
 */
final class World
{
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR;

    private static ?self $joined = null;

    private function __construct(
        private readonly int $rank,
        private readonly int $size,
    ) {
        if ($size > 1) {
            register_shutdown_function(self::reportFatalError(...));
        }
    }

    /**
     * Finds the other processes, and takes this one's share of the cores. If none of them has seeded or used its
     * generator yet, all get one seed. Later calls give the same world.
     *
     * @throws \Talario\Exception\DeviceException under a launcher, if Open MPI is missing or the launcher is not its own
     */
    public static function join(): self
    {
        // @mago-expect lint:no-error-control-operator Open MPI may use libxml, whose remarks PHP turns into warnings.
        return self::$joined ??= new self(@Collectives::rank(), Collectives::size());
    }

    /** This process's number, from 0. */
    public function rank(): int
    {
        return $this->rank;
    }

    public function size(): int
    {
        return $this->size;
    }

    /** Waits until every process has called it. */
    public function barrier(): void
    {
        Collectives::barrier();
    }

    /** Overwrites the tensor with that of the process `$src`, and returns it. */
    public function broadcast(Tensor $tensor, int $src = 0): Tensor
    {
        Check::atLeast('broadcast', 0, ['src' => $src]);
        Collectives::broadcast($tensor, $src);
        return $tensor;
    }

    /**
     * Overwrites the tensor with a combination of every process's, and returns it. All get the same bits on every run.
     *
     * @param string $op 'sum', 'avg', 'product', 'min' or 'max'
     */
    public function allReduce(Tensor $tensor, string $op = 'sum'): Tensor
    {
        Collectives::allReduce($tensor, $op);
        return $tensor;
    }

    /** @return list<Tensor> every process's tensor, by rank, on this one's device and off the tape */
    public function allGather(Tensor $tensor): array
    {
        return Collectives::allGather($tensor);
    }

    /** An uncaught exception is a fatal error too. */
    private static function reportFatalError(): void
    {
        $error = error_get_last();
        if ($error !== null && ($error['type'] & self::FATAL) !== 0) {
            Collectives::fail(explode("\nStack trace:", $error['message'])[0]);
        }
    }
}
