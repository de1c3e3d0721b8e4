<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Pretrained\Embedder;

/** Against a hub of the test's own, on loopback. */
final class HubTest extends PublishedCase
{
    private $server;
    private string $endpoint;
    private string $expected;

    protected function setUp(): void
    {
        parent::setUp();
        mkdir($this->dir);
        $environment = ['HUB_STATE' => $this->dir, 'HUB_FILES' => self::TINY . '/embedder'];
        $command = [PHP_BINARY, '-n', '-S', '127.0.0.1:0', __DIR__ . '/../fixtures/hub.php'];
        $this->server = proc_open($command, [2 => ['file', "{$this->dir}/started", 'a']], $pipes, null, $environment);
        for (
            $wait = 0;
            $wait < 1000 && !preg_match('~http://[\d.:]+~', file_get_contents("{$this->dir}/started"), $found);
            $wait++
        ) {
            usleep(10_000);
        }
        [$this->endpoint, $this->expected] = [
            $found[0],
            json_encode(Embedder::load(self::TINY . '/embedder')->embed('cat')),
        ];
    }

    protected function tearDown(): void
    {
        proc_terminate($this->server);
        proc_close($this->server);
        parent::tearDown();
    }

    /** What a new process prints, and the requests that it makes. */
    private function load(string $arguments = '"test/model"', array $environment = [], array $options = []): array
    {
        file_put_contents("{$this->dir}/log", '');
        $environment += ['HF_ENDPOINT' => $this->endpoint, 'HF_HOME' => "{$this->dir}/home", 'NO_PROXY' => '127.0.0.1'];
        $environment += ['HF_HUB_CACHE' => '', 'HF_HUB_OFFLINE' => '', 'HF_TOKEN' => ''];
        $code = "try { echo json_encode(Talario\\Pretrained\\Embedder::load({$arguments})->embed('cat')); }
            catch (Talario\\Exception\\FileException \$error) { echo \$error->getMessage(); }";
        return [self::script($code, $options, $environment)[1], file_get_contents("{$this->dir}/log")];
    }

    public function testACachedModelNeedsNoNetwork(): void
    {
        $offline = ['HF_HUB_OFFLINE' => '1'];
        [$refusal, $requests] = $this->load(environment: $offline);
        self::assertSame([true, ''], [str_contains($refusal, 'test/model is not in the cache'), $requests]);
        [$output, $requests] = $this->load();
        self::assertSame([$this->expected, 2], [$output, substr_count($requests, '/main/')]);
        self::assertSame([[$this->expected, ''], [$this->expected, '']], [
            $this->load(),
            $this->load(environment: $offline),
        ]);

        $cache = "{$this->dir}/home/hub/models--test--model";
        $link = readlink("{$cache}/snapshots/" . file_get_contents("{$cache}/refs/main") . '/model.safetensors');
        self::assertSame('../../blobs/' . hash_file('sha256', self::TINY . '/embedder/model.safetensors'), $link);
    }

    public function testARevisionIsPinnedAndSharesItsFiles(): void
    {
        self::assertSame($this->expected, $this->load()[0]);
        [$output, $requests] = $this->load('"test/model", revision: "v1"');
        self::assertSame([$this->expected, false, true], [
            $output,
            str_contains($requests, 'GET'),
            str_contains($requests, '/bbbb'),
        ]);
        self::assertSame([$this->expected, ''], $this->load('"test/model", str_repeat("b", 40)'));
        self::assertStringContainsString('no such repository, revision or file', $this->load('"test/model", "v2"')[0]);
    }

    public function testAnInterruptedDownloadIsNotTakenForWhole(): void
    {
        $faults = [
            ['garbles', 'wrong checksum'],
            ['stops',   'stopped after 5000 of'],
            ['stops',   'stopped after 5000 of'],
        ];
        foreach ($faults as [$fault, $message]) {
            file_put_contents("{$this->dir}/fault", $fault);
            self::assertStringContainsString($message, $this->load()[0]);
            self::assertStringContainsString(
                'has no model.safetensors',
                $this->load(environment: ['HF_HUB_OFFLINE' => '1'])[0],
            );
        }
        file_put_contents("{$this->dir}/fault", 'stutters');
        [$output, $requests] = $this->load();
        self::assertSame([$this->expected, 0], [$output, preg_match('/^GET \S+safetensors $/m', $requests)]);
    }

    public function testTokensRenamesAndOtherCachesWork(): void
    {
        self::assertStringContainsString('needs an HF_TOKEN', $this->load('"test/gated"')[0]);
        self::assertSame($this->expected, $this->load('"test/gated"', ['HF_TOKEN' => 'let-me-in'])[0]);
        self::assertSame($this->expected, $this->load('"test/old"', ['HF_HUB_CACHE' => "{$this->dir}/other"])[0]);
        self::assertDirectoryExists("{$this->dir}/other/models--test--old");
    }

    public function testOpenBasedirBoundsTheCache(): void
    {
        $within = static fn(string ...$folders) => [
            '-d',
            'open_basedir=' . implode(':', [realpath(self::ROOT) . '/php', ...$folders]),
        ];
        self::assertStringContainsString('outside open_basedir', $this->load(options: $within())[0]);
        self::assertSame($this->expected, $this->load(options: $within($this->dir))[0]);
    }

    public function testWhatIsNoNameIsNotAskedFor(): void
    {
        foreach (['"./absent"', '"/absent/folder"', '"a/b/c"', '"a/b?c"', '""', '"test/model", "../x"'] as $arguments) {
            [$output, $requests] = $this->load($arguments);
            self::assertSame(
                [1, ''],
                [preg_match('/neither a folder nor a repository|is not a branch/', $output), $requests],
                $output,
            );
        }
    }
}
