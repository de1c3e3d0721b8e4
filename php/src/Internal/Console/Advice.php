<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

/**
 * What `doctor` suggests about PHP and the installation.
 *
 * @internal
 */
final class Advice
{
    /** @return list<string> */
    public static function onMissingExtension(): array
    {
        $installed = (string) ini_get('extension_dir') . '/talario.so';
        $ini = Installation::iniFile() ?? PHP_CONFIG_FILE_PATH . '/php.ini';
        $build =
            'Build it for PHP '
            . PHP_MAJOR_VERSION
            . '.'
            . PHP_MINOR_VERSION
            . " with 'cargo xtask build' in Talario's source, and copy the file that it prints to {$installed}.";
        return [
            'PHP has not loaded the talario extension.',
            is_file($installed) ? "It is installed, as {$installed}." : $build,
            "Add the line 'extension=talario' to {$ini}, and to the web server's php.ini.",
            "If that line is there, 'php -v' says why it does not load.",
        ];
    }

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

    /** @return list<string> */
    public static function onVersions(): array
    {
        [$package, $extension] = [ltrim(Installation::packageVersion(), 'v'), Installation::extensionVersion()];
        return (
            preg_match('/^\d+\.\d+\.\d+$/D', $package) === 1 && $package !== $extension
                ? ["The package is {$package} and the extension is {$extension}. Install the same version of both."]
                : []
        );
    }
}
