<?php

declare(strict_types=1);

namespace App;

use Illuminate\Database\Events\QueryExecuted;
use Illuminate\Http\Request;
use Illuminate\Queue\Events\JobFailed;
use Illuminate\Queue\Events\JobProcessing;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Route;
use Illuminate\Support\ServiceProvider;
use Talario\Laravel\Events\EpochCompleted;
use Talario\Laravel\Events\ModelTrained;
use Talario\Laravel\Facades\Talario;

final class AppServiceProvider extends ServiceProvider
{
    private int $updates = 0;

    public function boot(): void
    {
        Route::get('/churn', static fn(Request $request) => Talario::predict('churn', [$request->query()]));
        Route::get('/customers/{id}/churn', static fn($id) => Talario::predict('churn', [Customer::findOrFail($id)]));

        Event::listen(static function (EpochCompleted $event): void {
            Journal::note('epochs', $event);
            Journal::pass("epoch {$event->epoch}");
        });
        Event::listen(static fn(ModelTrained $event) => Journal::note('trained', $event));
        Event::listen(static fn(JobProcessing $event) => Journal::note('jobs', [getmypid(), $event->job->attempts()]));
        Event::listen(static fn(JobFailed $event) => Journal::note('failures', $event->exception->getMessage()));
        Event::listen(function (QueryExecuted $event): void {
            if (str_starts_with($event->sql, 'update')) {
                Journal::pass('update ' . ++$this->updates);
            }
        });
    }
}
