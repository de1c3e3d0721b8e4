<?php

declare(strict_types=1);

namespace Talario\Laravel\Jobs;

use DateTimeInterface;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Carbon;
use Talario\Exception\MemoryException;
use Talario\Laravel\Internal\JobRecord;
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

    /** The job fails at this many exceptions, or at this many deaths of its worker with no new epoch between them. */
    public int $maxExceptions = 3;

    /** Seconds to wait after an exception, or while another process trains this model. */
    public int $backoff = 30;

    public function __construct(
        public readonly string $name,
    ) {}

    /**
     * In effect, the job never expires. A nearer deadline could pass while it waits in the queue, and a limit on tries
     * would be used up while another process trains. `$maxExceptions` ends a job that cannot succeed.
     */
    public function retryUntil(): DateTimeInterface
    {
        return Carbon::now()->addYears(10);
    }

    /** @internal */
    public function handle(Training $training): void
    {
        $record = JobRecord::of($this->job);
        $isWanted = $this->batch()?->cancelled() !== true && $record?->isFinished() !== true;
        if ($isWanted && $record === null) {
            $training->run($this->name);
        } elseif ($isWanted && !$this->attempt($training, $record)) {
            $this->release($this->backoff);
            return;
        }
        $record?->finish($this);
    }

    /** @return bool false if another process is training the model */
    private function attempt(Training $training, JobRecord $record): bool
    {
        // Laravel counts only exceptions, and a worker that is killed, as for its memory, throws none.
        $onProgress = function (int $epoch) use ($record): void {
            $deaths = $record->progress($epoch);
            if ($deaths > 0 && $deaths >= $this->maxExceptions) {
                $record->forgetAttempts();
                $error = new MemoryException(
                    "the worker that trained '{$this->name}' died {$deaths} times without getting further; "
                    . 'it may have run out of memory or time',
                );
                $this->fail($error);
                throw $error;
            }
        };
        try {
            return $training->tryRun($this->name, $this->job?->uuid(), $onProgress);
        } finally {
            $record->stop();
        }
    }
}
