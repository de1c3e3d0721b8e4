<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\NN\ReLU;
use Talario\NN\Sequential;
use Talario\SafeTensorsIO;
use Talario\Tensor;
use Talario\Tests\Saved\StoreCase;

/** A thread-safe PHP serves requests on several threads of one process, each with its own working folder. */
final class ThreadsTest extends StoreCase
{
    private const THREADS = 4;

    public function testARelativePathFollowsChdir(): void
    {
        mkdir("{$this->dir}/inner", recursive: true);
        $before = getcwd();
        chdir("{$this->dir}/inner");
        try {
            SafeTensorsIO::save('../x.safetensors', ['x' => Tensor::from([7.0])]);
            chdir('..');
            self::assertSame([7.0], SafeTensorsIO::load('x.safetensors')['x']->toArray());
        } finally {
            chdir($before);
        }
        self::assertFileExists("{$this->dir}/x.safetensors");
    }

    public function testThreadsServeTheirOwnModelsInFlatMemory(): void
    {
        $apache = $this->serve('
            chdir($_GET["folder"]);
            $y = Talario\ModelStore::load("model")(Talario\Tensor::full([1, 64], (float) $_GET["x"]));
            echo hash("xxh3", $y->toBytes()), " ", getmypid();');
        $cases = [];
        foreach (['a', 'b'] as $folder) {
            $model = new Sequential(new Linear(64, 600), new ReLU(), new Linear(600, 600));
            ModelStore::save($model, "{$this->dir}/{$folder}/model");
            foreach (range(1, self::THREADS) as $x) {
                $cases["index.php?folder={$folder}&x={$x}"] = hash(
                    'xxh3',
                    $model(Tensor::full([1, 64], (float) $x))->toBytes(),
                );
            }
        }
        exec('chmod -R a+rX ' . escapeshellarg($this->dir));
        $process = explode(' ', $apache->ask(array_key_first($cases))[0])[1] ?? self::fail($apache->log());
        $expected = array_map(static fn($hash) => "{$hash} {$process}", array_values($cases));
        $kilobytes = [];
        for ($round = 0; $round < (10_000 / count($cases)); $round++) {
            self::assertSame($expected, $apache->ask(...array_keys($cases)), "in round {$round}");
            $kilobytes[] = (int) explode('VmRSS:', file_get_contents("/proc/{$process}/status"))[1];
        }
        [, , $third, , $last] = array_chunk($kilobytes, intdiv(count($kilobytes), 5));
        self::assertLessThan(min($third) + 1000, min($last));
    }

    public function testEachThreadHasTheWholeMemoryLimit(): void
    {
        $apache = $this->serve('
            try {
                $held = Talario\Tensor::ones([(int) $_GET["megabytes"], 1 << 18]);
                echo $held->sum()->item() / (1 << 18);
            } catch (Talario\Exception\MemoryException) {
                echo "refused";
            }
            touch("held/{$_GET["megabytes"]}");
            for ($tries = 0; count(glob("held/*")) < ' . self::THREADS . ' && $tries < 3000; $tries++) {
                usleep(10_000);
            }');
        mkdir("{$this->dir}/held");
        chmod("{$this->dir}/held", 0o777);
        $paths = array_map(static fn($size) => "index.php?megabytes={$size}", [40, 41, 42, 70]);
        self::assertSame(['40', '41', '42', 'refused'], $apache->ask(...$paths));
    }

    private function serve(string $code): Apache
    {
        $php = dirname(PHP_BINARY, 2) . '/lib/libphp.so';
        if (!PHP_ZTS || !is_file($php)) {
            self::markTestSkipped('it needs a thread-safe PHP with its module for Apache');
        }
        mkdir($this->dir);
        // Apache's user may not be let into the checkout.
        exec('cd ' . escapeshellarg(self::ROOT . '/php') . ' && cp -r *.php src ' . escapeshellarg($this->dir));
        file_put_contents("{$this->dir}/index.php", "<?php require 'autoload.php'; {$code}");
        $threads = self::THREADS;
        $settings = "ServerLimit 1\nThreadsPerChild {$threads}\nMaxRequestWorkers {$threads}\nMinSpareThreads 1";
        return new Apache($this->dir, $php, 'worker', $settings, "talario.memory_limit=64M\nzend_extension=opcache");
    }
}
