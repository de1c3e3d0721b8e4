<?php

declare(strict_types=1);

namespace Talario\Laravel\Jobs;

use DateTimeInterface;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Queue\Jobs\SyncJob;
use Illuminate\Support\Carbon;
use Talario\Laravel\Internal\Training;

/** Trains a named model by its recipe, and saves it. A retry goes on from the last epoch that was finished. */
final class TrainModel implements ShouldQueue
{
    use Batchable;
    use Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    /** Seconds; 0 is no limit. */
    public int $timeout = 0;

    public int $maxExceptions = 3;

    /** Seconds to wait after an exception, or while another process trains this model. */
    public int $backoff = 30;

    public function __construct(
        public readonly string $name,
    ) {}

    /** A count of tries would be used up by waiting for another process. */
    public function retryUntil(): DateTimeInterface
    {
        return Carbon::now()->addDay();
    }

    /** @internal */
    public function handle(Training $training): void
    {
        if ($this->batch()?->cancelled() === true) {
            return;
        }
        /** @var ?Job $job */
        $job = $this->job;
        if ($job === null || $job instanceof SyncJob) {
            $training->run($this->name);
        } elseif (!$training->tryRun($this->name, $job->uuid())) {
            $this->release($this->backoff);
        }
    }
}
