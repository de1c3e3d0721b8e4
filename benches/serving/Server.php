<?php

declare(strict_types=1);

namespace Talario\Benches\Serving;

use RuntimeException;

/** PHP-FPM behind nginx on loopback, serving the scripts in `public` until this object goes. */
final class Server
{
    public readonly string $address;

    /** @var list<resource> FPM, and then nginx. */
    private array $processes = [];

    /**
     * @param string $dir an empty folder, which the scripts know as TALARIO_SERVED
     * @param array<string, string> $ini
     */
    public function __construct(
        public readonly string $dir,
        public readonly int $workers = 1,
        array $ini = [],
    ) {
        $probe = self::opened(stream_socket_server('tcp://127.0.0.1:0'), 'there is no free port');
        $this->address = (string) stream_socket_get_name($probe, false);
        fclose($probe);
        $this->configure();

        $ini += [
            'extension' => self::extension(),
            'auto_prepend_file' => dirname(__DIR__, 2) . '/php/autoload.php',
            'error_log' => "{$dir}/php.log",
        ];
        $settings = array_map(static fn(string $name): string => "-d{$name}={$ini[$name]}", array_keys($ini));
        $version = PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        $this->start([self::program("php-fpm{$version}", 'php-fpm'), '-RF', '-y', "{$dir}/fpm.conf", ...$settings]);
        $this->start([self::program('nginx'), '-e', "{$dir}/server.log", '-c', "{$dir}/nginx.conf"]);
        for ($tries = 0; !is_file("{$dir}/nginx.pid") || !str_contains($this->log(), 'ready to handle'); $tries++) {
            $tries < 3000 ? usleep(10_000) : throw new RuntimeException("the servers did not start:\n{$this->log()}");
        }
    }

    public function __destruct()
    {
        array_map(proc_terminate(...), $this->processes);
        array_map(proc_close(...), $this->processes);
    }

    /** @return resource a connection whose request is sent, and which closes after the response */
    public function send(string $path, string $body = ''): mixed
    {
        $socket = self::opened(stream_socket_client("tcp://{$this->address}"), 'nginx is gone');
        stream_set_timeout($socket, 600);
        fwrite($socket, "POST /{$path} HTTP/1.0\r\nContent-Length: " . strlen($body) . "\r\n\r\n{$body}");
        return $socket;
    }

    /**
     * @param resource $socket
     * @return string the status and the body, as in `200 hello`
     */
    public static function receive(mixed $socket): string
    {
        $parts = explode("\r\n\r\n", (string) stream_get_contents($socket), 2);
        return substr($parts[0], strlen('HTTP/1.1 '), 3) . ' ' . ($parts[1] ?? '');
    }

    public function ask(string $path, string $body = ''): string
    {
        return self::receive($this->send($path, $body));
    }

    /** @return array{float, float} the median latency in microseconds, and the requests each second */
    public function load(string $path, int $connections, int $seconds): array
    {
        $options = "-t1 -c{$connections} -d{$seconds} --timeout 60 --latency";
        $url = escapeshellarg("http://{$this->address}/{$path}");
        [$report, $found] = [(string) shell_exec(escapeshellarg(self::program('wrk')) . " {$options} {$url}"), []];
        if (
            preg_match('~50%\s+([\d.]+)(us|ms|s).*Requests/sec:\s+([\d.]+)~s', $report, $found) !== 1
            || str_contains($report, 'Non-2xx')
            || str_contains($report, 'Socket errors')
        ) {
            throw new RuntimeException("not every request succeeded:\n{$report}{$this->ask($path)}");
        }
        return [floatval($found[1]) * (['ms' => 1e3, 's' => 1e6][$found[2]] ?? 1), floatval($found[3])];
    }

    /** @return list<string> */
    public function workerIds(): array
    {
        $master = proc_get_status($this->processes[0])['pid'];
        return explode("\n", trim((string) shell_exec("pgrep -P {$master}")));
    }

    /** The workers' proportional set size: a shared page counts once among those that have it. */
    public function megabytes(): float
    {
        $kilobytes = static fn(string $id): int => (int) explode(
            "\nPss:",
            (string) file_get_contents("/proc/{$id}/smaps_rollup"),
        )[1];
        return (array_sum(array_map($kilobytes, $this->workerIds())) * 1024) / 1e6;
    }

    private function log(): string
    {
        return (string) file_get_contents("{$this->dir}/server.log");
    }

    private function configure(): void
    {
        [$dir, $public] = [$this->dir, __DIR__ . '/public'];
        file_put_contents("{$dir}/server.log", '');
        file_put_contents("{$dir}/fpm.conf", <<<INI
            error_log = {$dir}/server.log
            [talario]
            listen = {$dir}/fpm.sock
            pm = static
            pm.max_children = {$this->workers}
            clear_env = no
            env[TALARIO_SERVED] = {$dir}
            env[TMPDIR] = {$dir}
            INI);
        $temporary = array_map(static fn(string $kind): string => "{$kind}_temp_path {$dir}/nginx;", [
            'client_body',
            'fastcgi',
            'proxy',
            'scgi',
            'uwsgi',
        ]);
        $temporary = implode(' ', $temporary);
        file_put_contents("{$dir}/nginx.conf", <<<NGINX
            daemon off; master_process off; pid {$dir}/nginx.pid; events {}
            http {
                access_log off; {$temporary}
                server {
                    listen {$this->address};
                    location / {
                        fastcgi_pass unix:{$dir}/fpm.sock;
                        fastcgi_read_timeout 600;
                        fastcgi_param SCRIPT_FILENAME {$public}\$fastcgi_script_name;
                        fastcgi_param REQUEST_METHOD \$request_method;
                        fastcgi_param QUERY_STRING \$query_string;
                        fastcgi_param CONTENT_LENGTH \$content_length;
                    }
                }
            }
            NGINX);
    }

    /** @param list<string> $command */
    private function start(array $command): void
    {
        [$log, $pipes] = [self::opened(fopen("{$this->dir}/server.log", 'a'), 'the log cannot be written'), []];
        $process = proc_open($command, [['file', '/dev/null', 'r'], $log, $log], $pipes);
        $this->processes[] = self::opened($process, "{$command[0]} did not start");
    }

    /**
     * @param resource|false $resource
     * @return resource
     */
    public static function opened(mixed $resource, string $failure): mixed
    {
        return $resource === false ? throw new RuntimeException($failure) : $resource;
    }

    /** The one that this process has loaded. */
    public static function extension(): string
    {
        $found = [];
        preg_match('~/.*talario(_php)?\.so$~m', (string) file_get_contents('/proc/self/maps'), $found);
        return $found[0];
    }

    private static function program(string ...$names): string
    {
        $folders = [dirname(PHP_BINARY, 2) . '/sbin', ...explode(':', (string) getenv('PATH')), '/usr/sbin'];
        foreach ($folders as $folder) {
            foreach ($names as $name) {
                if (is_executable("{$folder}/{$name}")) {
                    return "{$folder}/{$name}";
                }
            }
        }
        throw new RuntimeException("{$names[0]} is not installed");
    }
}
