<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Talario\Benches\Serving\Models;
use Talario\Benches\Serving\Server;
use Talario\Benches\Serving\Soak;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Tests\Saved\StoreCase;

/**
 * Against a real PHP-FPM behind nginx.
 *
 * @group fpm
 */
final class FpmTest extends StoreCase
{
    private ?Server $server = null;

    protected function tearDown(): void
    {
        $this->server = null;
        parent::tearDown();
    }

    public function testBadRequestsAndSavesCostNoWorkerAndNoAnswer(): void
    {
        $server = $this->serve(3, Soak::INI);
        $workers = $server->workerIds();
        $soak = (new Soak($server))->run(3000);

        self::assertSame([], array_slice($soak->wrong, 0, 5));
        self::assertSame([7, 3000], [count($soak->counts), array_sum($soak->counts)]);
        self::assertGreaterThan(1, count($soak->versions));
        self::assertSame([3, $workers], [count($workers), $server->workerIds()]);
        // A request that is in flight may hold up to the limit, so the quietest moments are compared.
        self::assertLessThan(min(array_slice($soak->memory, 1, 4)) + 20, min(array_slice($soak->memory, 5)));
    }

    public function testWorkersShareWeightsAndPackedWeights(): void
    {
        $vector = Embedder::load(Models::MINI_LM)->embed(
            'A worker keeps the model warm between one request and the next.',
        );
        $megabytes = [];
        foreach (['shared' => false, 'private' => true] as $name => $isPrivate) {
            $server = $this->serve(8);
            $page = Models::embedFromFolder($server, $isPrivate);
            // Enough at once for each worker to come to its third request, by when it has packed.
            for ($round = 0; $round < 6; $round++) {
                $answers = array_map(Server::receive(...), array_map($server->send(...), array_fill(0, 16, $page)));
                self::assertSame(['200 ' . hash('xxh128', $vector->toBytes())], array_unique($answers));
            }
            $server->load($page, 8, 1);
            $megabytes[$name] = $server->megabytes();
        }
        self::assertGreaterThan(8 * 90, $megabytes['private']);
        self::assertLessThan((8 * 90) / 2, $megabytes['shared']);
    }

    public function testASavedModelIsServedByTheNextRequest(): void
    {
        $server = $this->serve(1);
        foreach ([0, 1, 0] as $version) {
            $network = Models::network($version);
            ModelStore::save($network, "{$server->dir}/network");
            for ($request = 0; $request < 4; $request++) {
                self::assertSame('200 ' . Models::run($network, 4), $server->ask('soak.php?kind=network', '4'));
                usleep(15_000);
            }
            self::assertCount(1, glob("{$server->dir}/talario-*/*/weights"));
        }
    }

    public function testTheDefaultLimitStopsAHoard(): void
    {
        $server = $this->serve(1);
        self::assertStringContainsString('allows 536870912 bytes', $server->ask('soak.php?kind=memory'));
    }

    public function testWhatPreloadingUsedServesTheWorkers(): void
    {
        mkdir($this->dir);
        $network = Models::network(1);
        ModelStore::save($network, "{$this->dir}/network");
        $root = self::ROOT;
        file_put_contents(
            "{$this->dir}/preload.php",
            "<?php require '{$root}/php/autoload.php';
            Talario\\Engine::setThreads(3); \$x = Talario\\Tensor::ones([400, 400]); usleep(50000);
            Talario\\ModelStore::load(__DIR__ . '/network')(Talario\\Tensor::ones([1, 512]))->toBytes();
            file_put_contents(__DIR__ . '/preloaded', \$x->matmul(\$x)->amax()->item());",
        );
        $user = trim(shell_exec('id -un'));
        $server = $this->serve(2, ['opcache.preload' => "{$this->dir}/preload.php", 'opcache.preload_user' => $user]);
        symlink("{$this->dir}/network", "{$server->dir}/network");

        self::assertSame('400', file_get_contents("{$this->dir}/preloaded"));
        for ($request = 0; $request < 6; $request++) {
            self::assertSame('200 ' . Models::run($network, 4), $server->ask('soak.php?kind=network', '4'));
        }
        // This one runs on two threads.
        self::assertStringContainsString('Maximum execution time', $server->ask('soak.php?kind=timeout'));
    }

    private function serve(int $workers, array $ini = []): Server
    {
        $dir = "{$this->dir}/" . bin2hex(random_bytes(2));
        mkdir($dir, recursive: true);
        return $this->server = new Server($dir, $workers, $ini);
    }
}
