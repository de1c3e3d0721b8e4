<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Cache\ArrayStore;
use Illuminate\Cache\FileStore;
use Illuminate\Cache\NullStore;
use Illuminate\Cache\Repository;
use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Filesystem\Filesystem;
use Illuminate\Queue\Jobs\SyncJob;
use Talario\Laravel\Jobs\PredictRows;
use Talario\Laravel\Jobs\TrainModel;
use Throwable;

/**
 * The state of one queued job, kept in the cache so that all its deliveries see it. A queue delivers a job again when
 * its worker has died, but also when it has only run for longer than `retry_after`.
 *
 * @internal
 */
final class JobRecord
{
    /** Longer than a second delivery is likely to wait in a queue. */
    private const KEEP_SECONDS = 30 * 86_400;

    /** After this long, a worker that began to advance the chain is taken to have died. */
    private const ADVANCE_SECONDS = 60;

    private const FINISHED = 'finished';

    private bool $isRunning = false;

    private function __construct(
        private readonly Repository $cache,
        private readonly string $key,
    ) {}

    /** Null for a job that runs where it was dispatched, and so only once. */
    public static function of(?Job $job): ?self
    {
        $id = $job instanceof SyncJob ? null : $job?->uuid();
        return $id === null ? null : new self(self::sharedCache(), "talario:job:{$id}");
    }

    public function isFinished(): bool
    {
        return $this->cache->get($this->key) === self::FINISHED;
    }

    /**
     * Advances the job's chain and batch, unless another delivery has. Laravel itself would do so on every delivery.
     */
    public function finish(TrainModel|PredictRows $command): void
    {
        if ($this->cache->add($this->key, 'advancing', self::ADVANCE_SECONDS)) {
            try {
                $command->dispatchNextJobInChain();
                $command->batch()?->recordSuccessfulJob((string) $command->job?->uuid());
            } catch (Throwable $error) {
                $this->cache->forget($this->key);
                throw $error;
            }
            $this->cache->put($this->key, self::FINISHED, self::KEEP_SECONDS);
            $this->forgetAttempts();
        }
        // This keeps Laravel from advancing them again.
        [$command->chained, $command->batchId] = [[], ''];
    }

    /**
     * Notes that this delivery holds the training lock, and how far it is.
     *
     * @param int $epoch the one that it has just finished, or 0 as it starts
     * @return int how many workers have died since the job last reached a new epoch
     */
    public function progress(int $epoch): int
    {
        /** @var array{bool, int, int} $attempts */
        $attempts = $this->cache->get("{$this->key}:attempts", [false, 0, 0]);
        [$wasRunning, $deaths, $furthest] = $attempts;
        // This delivery holds the lock, so an earlier attempt that is still marked as running has died.
        $deaths = $epoch > $furthest ? 0 : $deaths + (int) ($wasRunning && !$this->isRunning);
        $this->isRunning = true;
        $this->cache->put("{$this->key}:attempts", [true, $deaths, max($epoch, $furthest)], self::KEEP_SECONDS);
        return $deaths;
    }

    /** Notes that this delivery has ended without dying. */
    public function stop(): void
    {
        /** @var ?array{bool, int, int} $attempts */
        $attempts = $this->isRunning ? $this->cache->get("{$this->key}:attempts") : null;
        if ($attempts !== null) {
            $this->cache->put("{$this->key}:attempts", [false, $attempts[1], $attempts[2]], self::KEEP_SECONDS);
        }
    }

    /** `queue:retry` keeps a job's id, and must start with a clean count. */
    public function forgetAttempts(): void
    {
        $this->cache->forget("{$this->key}:attempts");
    }

    /** The application's cache, or files where that would not outlast the process. */
    private static function sharedCache(): Repository
    {
        $container = Container::getInstance();
        /** @var Repository $cache */
        $cache = $container->make('cache.store');
        $folder = (string) $container->make('path.storage') . '/framework/cache/talario';
        return $cache->getStore() instanceof ArrayStore || $cache->getStore() instanceof NullStore
            ? new Repository(new FileStore(new Filesystem(), $folder))
            : $cache;
    }
}
