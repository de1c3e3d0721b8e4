<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use PHPUnit\Framework\Assert;

/** Apache with mod_php on loopback, serving a folder until this object goes. */
final class Apache
{
    public const MODULES = '/usr/lib/apache2/modules';

    /** Apache's signal for a graceful reload. */
    private const SIGUSR1 = 10;

    private string $address;
    private $process;
    private int $starts = 0;

    public function __construct(
        private string $dir,
        string $php,
        string $mpm,
        string $settings,
        string $ini = '',
    ) {
        $probe = stream_socket_server('tcp://127.0.0.1:0');
        $this->address = stream_socket_get_name($probe, false);
        fclose($probe);
        file_put_contents("{$dir}/php.ini", 'extension=' . getenv('TALARIO_TEST_EXTENSION') . "\n{$ini}");
        $modules = self::MODULES;
        file_put_contents("{$dir}/apache.conf", <<<CONF
            LoadModule mpm_{$mpm}_module {$modules}/mod_mpm_{$mpm}.so
            LoadModule authz_core_module {$modules}/mod_authz_core.so
            LoadModule env_module {$modules}/mod_env.so
            LoadModule php_module {$php}
            ServerName localhost
            Listen {$this->address}
            User nobody
            Group nogroup
            StartServers 1
            DefaultRuntimeDir {$dir}
            PidFile {$dir}/apache.pid
            ErrorLog {$dir}/error.log
            DocumentRoot {$dir}
            PHPIniDir {$dir}
            SetHandler application/x-httpd-php
            {$settings}
            CONF);
        $command = ['setsid', '/usr/sbin/apache2', '-D', 'FOREGROUND', '-f', "{$dir}/apache.conf"];
        $this->process = proc_open($command, [], $pipes, null, ['PHP_INI_SCAN_DIR' => ''] + getenv());
        $this->awaitStart();
    }

    public function __destruct()
    {
        proc_terminate($this->process);
        proc_close($this->process);
    }

    public function reload(): void
    {
        proc_terminate($this->process, self::SIGUSR1);
        $this->awaitStart();
    }

    /** Sends all the requests before it reads any answer, and returns their bodies. */
    public function ask(string ...$paths): array
    {
        $send = function (string $path) {
            $socket = stream_socket_client("tcp://{$this->address}");
            fwrite($socket, "GET /{$path} HTTP/1.0\r\n\r\n");
            return $socket;
        };
        // Apache's thread lingers until the connection is closed.
        $body = static function ($socket): string {
            $response = stream_get_contents($socket);
            fclose($socket);
            return explode("\r\n\r\n", $response, 2)[1] ?? '';
        };
        return array_map($body, array_map($send, $paths));
    }

    public function log(): string
    {
        return is_file("{$this->dir}/error.log") ? file_get_contents("{$this->dir}/error.log") : '';
    }

    private function awaitStart(): void
    {
        $this->starts++;
        for ($tries = 0; substr_count($this->log(), 'resuming normal operations') < $this->starts; $tries++) {
            $tries < 3000 ? usleep(10_000) : Assert::fail("Apache did not start:\n{$this->log()}");
        }
    }
}
