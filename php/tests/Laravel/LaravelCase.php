<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use Closure;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Redis;
use Illuminate\Support\Facades\Schema;
use Talario\Tests\TestCase;

/** Gives each test its own copy of the application in `app/`, booted in this process and able to run in others. */
abstract class LaravelCase extends TestCase
{
    protected string $dir;
    protected Application $app;

    /** @var list<resource> */
    private array $processes = [];

    protected function setUp(): void
    {
        parent::setUp();
        require_once __DIR__ . '/app/autoload.php';
        $this->dir = sys_get_temp_dir() . '/talario-laravel-' . bin2hex(random_bytes(6));
        exec('cp -r ' . escapeshellarg(__DIR__ . '/app/base') . ' ' . escapeshellarg($this->dir));
        mkdir("{$this->dir}/bootstrap/cache");
        mkdir("{$this->dir}/vendor/composer", recursive: true);
        $package = file_get_contents(self::ROOT . '/composer.json');
        file_put_contents("{$this->dir}/vendor/composer/installed.json", "{\"packages\": [{$package}]}");
        symlink(realpath(__DIR__ . '/../fixtures/published'), "{$this->dir}/published");
        touch("{$this->dir}/shop.sqlite");

        Model::clearBootedModels();
        $this->app = require "{$this->dir}/bootstrap/app.php";
        // All but the step that would take PHP's error handlers from PHPUnit.
        $this->app->bootstrapWith([
            Bootstrap\LoadConfiguration::class,
            Bootstrap\RegisterFacades::class,
            Bootstrap\SetRequestForConsole::class,
            Bootstrap\RegisterProviders::class,
            Bootstrap\BootProviders::class,
        ]);
        DB::select('pragma journal_mode = wal');
        Schema::create('customers', static function (Blueprint $table): void {
            $table->id();
            $table->string('plan');
            $table->integer('visits');
            $table->double('spend')->nullable();
            $table->boolean('churned');
            $table->boolean('will_churn')->nullable();
            $table->text('note')->nullable();
            $table->text('embedding')->nullable();
            $table->softDeletes();
        });
    }

    protected function tearDown(): void
    {
        array_map(self::kill(...), array_filter(array_reverse($this->processes), is_resource(...)));
        DB::disconnect();
        $this->app->flush();
        exec('rm -rf ' . escapeshellarg($this->dir));
    }

    /** Those who seldom visit leave, unless they are on the team plan. */
    protected static function addCustomers(int $count): void
    {
        $customer = static fn(int $at) => [
            'plan' => ['free', 'team', 'solo'][$at % 3],
            'visits' => ($at * 7) % 20,
            'spend' => (($at * 13) % 50) + 0.5,
            'churned' => ($at % 3) !== 1 && (($at * 7) % 20) < 10,
        ];
        DB::transaction(static function () use ($count, $customer): void {
            for ($start = 0; $start < $count; $start += 200) {
                DB::table('customers')->insert(array_map($customer, range($start, min($count, $start + 200) - 1)));
            }
        });
    }

    protected function get(string $uri): mixed
    {
        $response = $this->app->make(\Illuminate\Contracts\Http\Kernel::class)->handle(Request::create($uri));
        self::assertSame(200, $response->getStatusCode(), (string) $response->exception);
        return json_decode($response->getContent(), true);
    }

    /** Runs a command in this process, and returns its status and output. */
    protected function artisan(string $command): array
    {
        $kernel = $this->app->make(Kernel::class);
        return [$kernel->call($command), $kernel->output()];
    }

    /** @return resource */
    protected function startArtisan(array $arguments, array $environment = []): mixed
    {
        return $this->startPhp([__DIR__ . '/app/artisan.php', ...$arguments], $environment);
    }

    /** @return resource */
    protected function startPhp(array $arguments, array $environment = []): mixed
    {
        $settings = [
            '-dextension=' . getenv('TALARIO_TEST_EXTENSION'),
            '-dauto_prepend_file=' . self::ROOT . '/php/autoload.php',
        ];
        $environment += ['TALARIO_DEVICE' => 'cpu'];
        return $this->start([PHP_BINARY, ...$settings, ...$arguments], $environment);
    }

    /** @return resource */
    protected function startWorker(array $options = [], string $holdAt = ''): mixed
    {
        return $this->startArtisan(['queue:work', '--sleep=0', '--max-time=120', ...$options], ['HOLD_AT' => $holdAt]);
    }

    /** Has another process run the jobs that are ready. */
    protected function work(): void
    {
        $this->finish($this->startWorker(['--stop-when-empty']));
    }

    /** @param resource $process which must succeed */
    protected function finish(mixed $process): void
    {
        $status = [];
        $this->waitUntil('a process ends', static function () use ($process, &$status): bool {
            $status = proc_get_status($process);
            return !$status['running'];
        });
        proc_close($process);
        self::assertSame(0, $status['exitcode'], $this->logs());
    }

    /** @param resource $process */
    protected static function kill(mixed $process): void
    {
        proc_terminate($process, 9);
        proc_close($process);
    }

    protected function startRedis(): void
    {
        $socket = "{$this->dir}/redis.sock";
        $this->start(['redis-server', '--port', '0', '--unixsocket', $socket, '--save', '', '--dir', $this->dir]);
        $this->waitUntil('Redis listens', fn() => stripos($this->logs(), 'ready to accept connections') !== false);
    }

    /** As if `retry_after` had passed for the jobs that are reserved, or the delay for those that were released. */
    protected static function expire(string $set): void
    {
        $jobs = Redis::zrange("queues:default:{$set}", 0, -1);
        self::assertCount(1, $jobs);
        Redis::zadd("queues:default:{$set}", 0, $jobs[0]);
    }

    protected function waitUntil(string $what, Closure $condition): void
    {
        for ($deadline = time() + 90; !$condition(); usleep(5000)) {
            if (time() > $deadline) {
                self::fail("waited in vain until {$what}\n{$this->logs()}");
            }
        }
    }

    /** @return resource */
    protected function start(array $command, array $environment = []): mixed
    {
        $streams = [['file', '/dev/null', 'r'], ['file', "{$this->dir}/output.log", 'a'], ['redirect', 1]];
        return $this->processes[] = proc_open($command, $streams, $pipes, $this->dir, $environment + getenv());
    }

    protected function logs(): string
    {
        return implode("\n", array_map(file_get_contents(...), glob("{$this->dir}/*.log")));
    }
}
