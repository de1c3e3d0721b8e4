<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Engine;
use Throwable;

/** `cargo xtask test` runs these, and sets the TALARIO_TEST_ variables. */
abstract class TestCase extends \PHPUnit\Framework\TestCase
{
    protected const ROOT = __DIR__ . '/../..';

    protected function setUp(): void
    {
        Engine::setDefaultDevice('cpu');
        Engine::manualSeed(1);
    }

    protected static function assertThrows(string $class, string $message, callable $action): void
    {
        try {
            $action();
        } catch (Throwable $error) {
            self::assertInstanceOf($class, $error, $error->getMessage());
            self::assertStringContainsString($message, $error->getMessage());
            return;
        }
        self::fail("nothing was thrown, where '{$message}' was expected");
    }

    /** A Vulkan device's description. Without one the test is skipped, or fails where one is required. */
    protected static function vulkan(): array
    {
        $device = Engine::devices()[1] ?? null;
        if (getenv('TALARIO_REQUIRE_EXACT_VULKAN') !== false) {
            self::assertTrue($device['exact'] ?? false, 'there is no exact Vulkan device');
        }
        return $device ?? self::markTestSkipped('there is no Vulkan device');
    }

    /** Runs another PHP with the extension, and returns its exit status and all that it printed. */
    protected static function php(array $arguments, array $environment = []): array
    {
        $settings = [
            '-d',
            'extension=' . getenv('TALARIO_TEST_EXTENSION'),
            '-d',
            'auto_prepend_file=' . self::ROOT . '/php/autoload.php',
        ];
        $settings = [...$settings, '-d', 'display_errors=1', '-d', 'log_errors=0', '-d', 'max_execution_time=1800'];
        $streams = [['file', '/dev/null', 'r'], ['pipe', 'w'], ['redirect', 1]];
        $process = proc_open(
            [PHP_BINARY, ...$settings, ...$arguments],
            $streams,
            $pipes,
            null,
            $environment + getenv(),
        );
        $output = stream_get_contents($pipes[1]);
        return [proc_close($process), $output];
    }

    /** The same for some code, which may use the main classes by their short names, and `peakKilobytes()`. */
    protected static function script(string $code, array $options = [], array $environment = []): array
    {
        $prelude = 'use Talario\{DType, Engine, Tensor}; require ini_get("auto_prepend_file");';
        $prelude .= 'require ' . var_export(__DIR__ . '/fixtures/peak.php', return: true) . ';';
        return self::php([...$options, '-r', $prelude . $code], $environment);
    }
}
