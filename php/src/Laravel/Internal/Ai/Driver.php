<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal\Ai;

use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Events\Dispatcher;
use Laravel\Ai\AiManager;
use Laravel\Ai\Responses\Data\TextUsage;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Tasks;
use Talario\Laravel\Internal\ModelConfig;

/**
 * Adds the driver 'talario' to laravel/ai. No class that implements the SDK's contracts is loaded until it is used.
 *
 * @internal
 */
final class Driver
{
    public static function register(AiManager $manager): void
    {
        // @mago-expect lint:prefer-static-closure,prefer-first-class-callable The manager binds it to itself.
        $manager->extend('talario', fn(Container $app, array $config): object => Driver::create($app, $config));
    }

    /** @param array<array-key, mixed> $config */
    public static function create(Container $app, array $config): TalarioProvider
    {
        // Under older contracts, loading the gateways would be a fatal error.
        if (!class_exists(TextUsage::class)) {
            throw new ArgumentException("the driver 'talario' needs laravel/ai 1.0 or later");
        }
        $tasks = new Tasks((new ModelConfig($app))->load(...));
        return new TalarioProvider($config, $app->make(Dispatcher::class), $tasks);
    }
}
