<?php

declare(strict_types=1);

namespace Talario\Laravel;

use Illuminate\Contracts\Config\Repository;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Queue\Events\JobProcessing;
use Illuminate\Queue\Jobs\SyncJob;
use Illuminate\Support\ServiceProvider;
use Override;
use Talario\Engine;
use Talario\Internal\Pretrained\Hub;
use Talario\Internal\Support\Extension;
use Talario\Internal\Support\TypeCheck;
use Talario\Laravel\Internal\Ai\Driver;
use Talario\Laravel\Internal\DownloadCommand;
use Talario\Laravel\Internal\TrainCommand;

/** Registers the configuration, the commands and laravel/ai's driver, and resets the engine between jobs and requests. */
final class TalarioServiceProvider extends ServiceProvider
{
    private const CONFIG = __DIR__ . '/../../resources/laravel-config.php';

    /** As strings, since Octane need not be installed. */
    private const OCTANE_EVENTS = [
        'Laravel\Octane\Events\RequestReceived',
        'Laravel\Octane\Events\TaskReceived',
        'Laravel\Octane\Events\TickReceived',
    ];

    #[Override]
    public function register(): void
    {
        $this->mergeConfigFrom(self::CONFIG, 'talario');
        // @mago-expect analysis:non-existent-method,no-value The SDK's adapter is checked only where the SDK is.
        $this->callAfterResolving('Laravel\Ai\AiManager', Driver::register(...));
    }

    public function boot(Dispatcher $events): void
    {
        $this->publishes([self::CONFIG => $this->app->configPath('talario.php')], 'talario-config');
        $this->commands([TrainCommand::class, DownloadCommand::class]);

        // After `config:cache`, Laravel does not read .env, and only the configuration has its values.
        /** @var Repository $config */
        $config = $this->app->make('config');
        $variables = TypeCheck::like($config->get('talario.hub', []), [], "'hub' in config/talario.php");
        Hub::$defaults = array_map(strval(...), array_filter($variables, is_scalar(...)));
        // A worker without the extension still runs the application's other jobs.
        if (!Extension::isUsable()) {
            return;
        }
        $events->listen(self::OCTANE_EVENTS, static function (): void {
            Engine::reset();
        });
        $events->listen(JobProcessing::class, static function (JobProcessing $event): void {
            // A sync job is part of the request or job that dispatched it.
            if (!$event->job instanceof SyncJob) {
                Engine::reset();
            }
        });
    }
}
