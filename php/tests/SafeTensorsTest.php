<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\IndexException;
use Talario\NN\Functional as F;
use Talario\SafeTensorsIO;
use Talario\Tensor;

final class SafeTensorsTest extends TestCase
{
    private string $folder;
    private string $path;

    protected function setUp(): void
    {
        parent::setUp();
        $this->folder = sys_get_temp_dir() . '/' . uniqid('talario-test-', true);
        $this->path = "{$this->folder}/model.safetensors";
        mkdir($this->folder);
    }

    protected function tearDown(): void
    {
        array_map(fn($name) => unlink("{$this->folder}/{$name}"), $this->files());
        rmdir($this->folder);
    }

    private function files(): array
    {
        return array_values(array_diff(scandir($this->folder), ['.', '..']));
    }

    private static function contents(array $tensors): array
    {
        return array_map(static fn($tensor) => [$tensor->dtype(), $tensor->shape(), $tensor->toBytes()], $tensors);
    }

    public function testEachOfPyTorchsTypesLoadsAsPyTorchConvertsIt(): void
    {
        $fixture = __DIR__ . '/fixtures/dtypes.safetensors';
        $kept = ['float16', 'bfloat16', 'uint8', 'bool'];
        $floats = ['float32', 'float64', 'float8_e4m3fn', 'float8_e5m2'];
        $integers = ['int8', 'int16', 'int32', 'int64', 'uint16', 'uint32', 'uint64'];
        foreach ([false, true] as $mmap) {
            $loaded = SafeTensorsIO::load($fixture, mmap: $mmap);
            foreach ([...$kept, ...$floats, ...$integers] as $type) {
                [$tensor, $expected] = [$loaded["torch.{$type}"], $loaded["torch.{$type}.converted"]];
                self::assertSame(DType::tryFrom($type) ?? $expected->dtype(), $tensor->dtype());
                // As text, one NaN equals another and the zeros differ.
                self::assertSame(
                    var_export($expected->toArray(), true),
                    var_export($tensor->to($expected->dtype())->toArray(), true),
                    $type,
                );
            }
            self::assertSame([[], 1.5], [$loaded['scalar']->shape(), $loaded['scalar']->item()]);
            self::assertSame([2, 0], $loaded['empty']->shape());
        }
        self::assertSame(['format' => 'pt'], SafeTensorsIO::metadata($fixture));
    }

    public function testTensorsAndMetadataComeBackInTheirOrder(): void
    {
        $weight = Tensor::randn([3, 5], requiresGrad: true);
        $tensors = [
            'z' => Tensor::from([true, false, true]),
            7 => $weight,
            'tied' => $weight,
            -1 => $weight->t(),
            '07' => $weight[1],
            '' => Tensor::from(3),
            "é \"\\\n\0" => $weight[0]->expand([2, 5]),
            'empty' => Tensor::zeros([0, 4]),
            'half' => $weight->to(DType::Float16),
            'brain' => $weight->to(DType::BFloat16),
        ];
        $metadata = ['z' => "two\nlines", 3 => '', '__metadata__' => 'é'];
        SafeTensorsIO::save($this->path, $tensors, $metadata);
        self::assertSame(self::contents($tensors), self::contents(SafeTensorsIO::load($this->path)));
        self::assertSame(self::contents($tensors), self::contents(SafeTensorsIO::load($this->path, mmap: true)));
        self::assertSame($metadata, SafeTensorsIO::metadata($this->path));

        SafeTensorsIO::save($this->path, [$weight, $weight[0]]);
        self::assertSame([0, 1], array_keys(SafeTensorsIO::load($this->path)));
        SafeTensorsIO::save($this->path, []);
        self::assertSame([[], []], [SafeTensorsIO::load($this->path), SafeTensorsIO::metadata($this->path)]);
    }

    public function testTheBytesAreTheFormatsWithEveryTensorAligned(): void
    {
        $tensors = ['b' => Tensor::from([1], DType::UInt8), 'a' => Tensor::from(2.0)];
        SafeTensorsIO::save($this->path, $tensors, ['y' => '1', 'x' => '2']);
        $header =
            '{"__metadata__":{"y":"1","x":"2"},"b":{"dtype":"U8","shape":[1],"data_offsets":[4,5]},'
            . '"a":{"dtype":"F32","shape":[],"data_offsets":[0,4]}}';
        self::assertSame(pack('PA144gC', 144, $header, 2.0, 1), file_get_contents($this->path));
    }

    public function testATensorLargerThanAPieceGoesThroughAVulkanDevice(): void
    {
        $id = self::vulkan()['id'];
        $row = Tensor::randn([2, 2_200_000])[1];
        SafeTensorsIO::save($this->path, ['row' => $row]);
        $moved = SafeTensorsIO::load($this->path, $id, mmap: true);
        self::assertSame($id, $moved['row']->device());
        SafeTensorsIO::save($this->path, $moved);
        self::assertTrue($row->equal(SafeTensorsIO::load($this->path)['row']));
    }

    public function testALoadedTensorOutlivesItsFile(): void
    {
        SafeTensorsIO::save($this->path, ['x' => Tensor::ones([5000])]);
        $loaded = SafeTensorsIO::load($this->path)['x'];
        file_put_contents($this->path, '');
        self::assertSame(5000.0, $loaded->sum()->item());
    }

    public function testAMappedTensorTakesNoMemoryAndKeepsItsWritesToItself(): void
    {
        SafeTensorsIO::save($this->path, ['x' => Tensor::ones([5000])]);
        $used = Engine::stats()['usedBytes'];
        $mapped = SafeTensorsIO::load($this->path, mmap: true)['x'];
        self::assertSame($used, Engine::stats()['usedBytes']);
        $mapped[0]->add_(1);
        self::assertSame(5001.0, $mapped->sum()->item());
        self::assertSame(5000.0, SafeTensorsIO::load($this->path)['x']->sum()->item());

        SafeTensorsIO::save($this->path, ['x' => $mapped[1]]);
        $sum = $mapped->sum();
        unset($mapped);
        self::assertSame(5001.0, $sum->item());
    }

    public function testAFailedSaveChangesNothing(): void
    {
        $x = Tensor::ones([1, 2]);
        SafeTensorsIO::save($this->path, ['x' => $x]);
        $before = file_get_contents($this->path);
        $refusals = [
            'tensors["y"] must be a tensor, not array' => [['x' => $x, 'y' => [$x]], []],
            'the name "\xff" is not UTF-8' => [["\xff" => $x], []],
            'cannot be named "__metadata__"' => [['__metadata__' => $x], []],
            'metadata["epoch"] must be a string, not int' => [[], ['epoch' => 3]],
            'metadata["raw"] is not UTF-8' => [[], ['raw' => "\xff"]],
        ];
        foreach ($refusals as $message => $arguments) {
            $save = fn() => SafeTensorsIO::save($this->path, ...$arguments);
            self::assertThrows(ArgumentException::class, $message, $save);
        }
        // This fault comes to light when the save is under way.
        $faulty = F::crossEntropy($x, Tensor::from([9]));
        self::assertThrows(IndexException::class, '9', fn() => SafeTensorsIO::save($this->path, [$faulty]));
        self::assertSame([$before, ['model.safetensors']], [file_get_contents($this->path), $this->files()]);
    }

    public function testASaveFollowsTheUmaskThenTheOldModeAndLinks(): void
    {
        $umask = umask(0o027);
        SafeTensorsIO::save($this->path, []);
        umask($umask);
        self::assertSame(0o640, fileperms($this->path) & 0o777);

        chmod($this->path, 0o604);
        $link = "{$this->folder}/latest";
        symlink('model.safetensors', $link);
        SafeTensorsIO::save($link, [], ['through' => 'link']);
        clearstatcache();
        self::assertSame([true, 0o604], [is_link($link), fileperms($this->path) & 0o777]);
        self::assertSame(['through' => 'link'], SafeTensorsIO::metadata($this->path));
    }

    public function testBadPathsAreNamed(): void
    {
        symlink('absent', "{$this->folder}/broken");
        $paths = [
            [$this->folder, 'it is a directory', 'it is a directory'],
            ["{$this->folder}/absent/x", 'No such file', "the directory {$this->folder}/absent does not exist"],
            ["{$this->folder}/broken", 'No such file', 'a link to a file that does not exist'],
            ["{$this->path}\0", 'NUL byte', 'NUL byte'],
        ];
        foreach ($paths as [$path, $onLoad, $onSave]) {
            self::assertThrows(FileException::class, $onLoad, static fn() => SafeTensorsIO::load($path));
            self::assertThrows(FileException::class, $onSave, static fn() => SafeTensorsIO::save($path, []));
        }
        $confined = ['-d', 'open_basedir=' . realpath(self::ROOT) . '/php'];
        foreach (["save('{$this->path}', [])", "load('{$this->path}')", "metadata('{$this->path}')"] as $call) {
            [, $output] = self::script("Talario\\SafeTensorsIO::{$call};", $confined);
            self::assertStringContainsString('outside open_basedir', $output);
        }
        self::assertSame(['broken'], $this->files());
    }
}
