<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

/**
 * What `doctor` suggests about PHP's settings.
 *
 * @internal
 */
final class Advice
{
    /** @return list<string> */
    public static function onPhp(): array
    {
        $advice = [];
        if (!extension_loaded('Zend OPcache') || ini_get('opcache.enable') !== '1') {
            $advice[] = 'OPcache is off, so a web server compiles the package for each request. Load it, with opcache.enable=1.';
        }
        // @mago-expect lint:no-debug-symbols
        if (function_exists('xdebug_info') && xdebug_info('mode') !== []) {
            $advice[] = 'Xdebug is on, which slows every call. Set XDEBUG_MODE=off to train or serve.';
        }
        if (getenv('TALARIO_EAGER') === '1' || getenv('TALARIO_VULKAN_VALIDATE') === '1') {
            $advice[] = 'TALARIO_EAGER and TALARIO_VULKAN_VALIDATE are for debugging, and slow. Unset them.';
        }
        return $advice;
    }
}
