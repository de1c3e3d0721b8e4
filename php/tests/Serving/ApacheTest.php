<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Talario\Tests\Saved\StoreCase;

/** Apache's mod_php stops and starts PHP within one process. */
final class ApacheTest extends StoreCase
{
    public function testTheClassesAndSettingsOutliveAGracefulReload(): void
    {
        $php = Apache::MODULES . '/libphp' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION . '.so';
        if (PHP_ZTS || !is_file($php)) {
            self::markTestSkipped("this PHP is not that of {$php}");
        }
        mkdir($this->dir);
        file_put_contents(
            "{$this->dir}/index.php",
            '<?php echo getenv("START"), ":";
            $x = Talario\Tensor::from([1.0, 2.0]) * 2;
            echo json_encode($x), " ", $x->dtype()->value, " ", ini_get("talario.memory_limit");',
        );
        file_put_contents("{$this->dir}/start.conf", 'SetEnv START 1');
        $apache = new Apache($this->dir, $php, 'prefork', "Include {$this->dir}/start.conf");
        for ($starts = 1; $starts <= 3; $starts++) {
            self::assertSame('[2,4] float32 512M', self::askNewWorker($apache, $starts), $apache->log());
            file_put_contents("{$this->dir}/start.conf", 'SetEnv START ' . ($starts + 1));
            $apache->reload();
        }
    }

    /** A worker from before the reload may still answer, and would prove nothing. */
    private static function askNewWorker(Apache $apache, int $starts): string
    {
        for ($tries = 0; $tries < 1000; $tries++) {
            $answer = explode(':', $apache->ask('index.php')[0], 2);
            if ($answer[0] === (string) $starts) {
                return $answer[1];
            }
            usleep(10_000);
        }
        self::fail("no new worker answered:\n{$apache->log()}");
    }
}
