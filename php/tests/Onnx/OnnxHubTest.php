<?php

declare(strict_types=1);

namespace Talario\Tests\Onnx;

final class OnnxHubTest extends OnnxCase
{
    /** Against a hub of the test's own, on loopback. */
    public function testExternalDataIsFetchedWithItsModel(): void
    {
        mkdir("{$this->dir}/files/onnx", recursive: true);
        copy(self::MODELS . '/external.onnx', "{$this->dir}/files/onnx/model.onnx");
        copy(self::MODELS . '/external.onnx.data', "{$this->dir}/files/onnx/external.onnx.data");
        $command = [PHP_BINARY, '-n', '-S', '127.0.0.1:0', __DIR__ . '/../fixtures/hub.php'];
        $environment = ['HUB_STATE' => $this->dir, 'HUB_FILES' => "{$this->dir}/files"];
        $server = proc_open($command, [2 => ['pipe', 'w']], $pipes, null, $environment);
        try {
            self::assertSame(1, preg_match('~http://[\d.:]+~', fgets($pipes[2]), $found));
            $hub = ['HF_ENDPOINT' => $found[0], 'HF_HUB_CACHE' => "{$this->dir}/cache", 'no_proxy' => '*'];
            $code = 'echo json_encode(Talario\Onnx\OnnxModel::load("test/model")([[3, 5]], [[1, 1]]));';
            $expected = [0, json_encode(self::model('external')([[3, 5]], [[1, 1]]))];
            foreach (['0', '1'] as $isOffline) {
                self::assertSame($expected, self::script($code, [], $hub + ['HF_HUB_OFFLINE' => $isOffline]));
            }
        } finally {
            proc_terminate($server);
            proc_close($server);
        }
    }
}
