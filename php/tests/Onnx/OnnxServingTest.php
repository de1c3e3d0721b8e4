<?php

declare(strict_types=1);

namespace Talario\Tests\Onnx;

use Talario\Engine;
use Talario\Onnx\OnnxModel;

final class OnnxServingTest extends OnnxCase
{
    private const ENDLESS = 'Talario\Onnx\OnnxModel::load("' . self::MODELS . '/loop.onnx")(PHP_INT_MAX, [0]);';

    /** On the command line a model is kept from its second load, unless its file has only just changed. */
    private static function warm(string $path): OnnxModel
    {
        usleep(30_000);
        OnnxModel::load($path);
        return OnnxModel::load($path);
    }

    public function testAWarmModelIsNeitherReadNorFoldedAgain(): void
    {
        $kernels = static function (OnnxModel $model): int {
            $before = Engine::stats()['kernels'];
            self::answer($model, 'resnet');
            return Engine::stats()['kernels'] - $before;
        };
        $first = self::warm($path = $this->copy('resnet'));
        [$cold, , $warm] = [$kernels($first), $kernels($first), $kernels($first)];
        self::assertLessThan($cold, $warm);
        $read = static fn() => (int) substr(file_get_contents('/proc/self/io'), strlen('rchar: '));
        [$before, $again] = [$read(), OnnxModel::load($path)];
        self::assertLessThan(1000, $read() - $before);
        self::assertSame($warm, $kernels($again));
    }

    public function testChangingAWarmModelChangesNoOther(): void
    {
        $changed = self::warm($path = $this->copy('external'));
        $expected = self::answer($changed, 'external');
        array_map(static fn($weight) => $weight->mul_(2), $changed->stateDict());
        self::assertNotEquals($expected, self::answer($changed, 'external'));
        self::assertSame($expected, self::answer(OnnxModel::load($path), 'external'));
    }

    public function testNewExternalDataIsNoticed(): void
    {
        $expected = self::answer(self::warm($path = $this->copy('external')), 'external');
        $this->file('zeros', str_repeat("\0", filesize("{$path}.data")));
        rename("{$this->dir}/zeros", "{$path}.data");
        self::assertNotEquals($expected, self::answer(OnnxModel::load($path), 'external'));
    }

    public function testExternalDataIsMappedUnlessACopyIsAskedFor(): void
    {
        $isMapped = fn() => str_contains(file_get_contents('/proc/self/maps'), "{$this->dir}/external.onnx.data");
        $_model = OnnxModel::load($path = $this->copy('external'), mmap: false);
        self::assertFalse($isMapped());
        $_model = OnnxModel::load($path);
        self::assertTrue($isMapped());
    }

    public function testExternalDataIsWithinOpenBasedirAlsoWhenItIsWarm(): void
    {
        mkdir("{$this->dir}/blobs");
        rename($path = $this->copy('external'), $blob = "{$this->dir}/blobs/model");
        symlink($blob, $path);
        $allowed = realpath(self::ROOT) . PATH_SEPARATOR . dirname($blob);
        [, $output] = self::script("usleep(30_000); \$load = fn () => Talario\\Onnx\\OnnxModel::load('{$path}');
            \$load(); \$load(); ini_set('open_basedir', '{$allowed}');
            foreach ([true, false] as \$mmap) {
                try { Talario\\Onnx\\OnnxModel::load('{$path}', mmap: \$mmap); } catch (Exception \$error) { echo \$error->getMessage(); }
            }");
        self::assertSame(2, substr_count($output, 'external.onnx.data: it is outside open_basedir'), $output);
    }

    public function testALoopObeysTheMemoryLimit(): void
    {
        $code =
            'try { '
            . self::ENDLESS
            . ' } catch (Talario\Exception\MemoryException) { echo Tensor::ones([3])->sum()->item(); }';
        self::assertSame([0, '3'], self::script($code, ['-d', 'talario.memory_limit=16M']));
    }

    public function testALoopObeysTheTimeLimit(): void
    {
        self::assertStringContainsString(
            'Maximum execution time',
            self::script('set_time_limit(1); ' . self::ENDLESS)[1],
        );
    }
}
