<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\Tensor;

final class DatasetTest extends TestCase
{
    private const IMAGES = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x01\x02\x03\xff";
    private const LABELS = "\0\0\x08\x01\0\0\0\x02\x07\x09";

    /** Temporary files, which go when they are closed. */
    private array $files = [];

    private function file(string $contents): string
    {
        $file = tmpfile();
        $this->files[] = $file;
        fwrite($file, $contents);
        return stream_get_meta_data($file)['uri'];
    }

    private static function batches(iterable $batches): array
    {
        return array_map(static fn($batch) => [$batch[0]->toArray(), $batch[1]?->toArray()], [...$batches]);
    }

    public function testIdxFilesGiveBytesAndInt64Labels(): void
    {
        $data = Dataset::fromIdx($this->file(self::IMAGES), $this->file(self::LABELS));
        self::assertSame([[[[[1, 2]], [[3, 255]]], [7, 9]]], self::batches($data->batches(PHP_INT_MAX)));
        self::assertSame([DType::UInt8, DType::Int64, 2], [
            $data->samples()->dtype(),
            $data->labels()->dtype(),
            count($data),
        ]);
    }

    public function testBadFilesAreNamed(): void
    {
        [$images, $labels, $short] = [
            $this->file(self::IMAGES),
            $this->file(self::LABELS),
            $this->file(substr(self::IMAGES, 0, -1)),
        ];
        self::assertThrows(
            FileException::class,
            "cannot read {$short}: it is truncated",
            static fn() => Dataset::fromIdx($short, $labels),
        );
        self::assertThrows(
            FileException::class,
            'does not go with the labels',
            static fn() => Dataset::fromIdx($labels, $images),
        );
        self::assertThrows(FileException::class, 'No such file', static fn() => Dataset::fromIdx("{$images}.absent"));
        self::assertThrows(FileException::class, 'NUL byte', static fn() => Dataset::fromIdx("{$images}\0"));
        [, $output] = self::script("Talario\\Dataset::fromIdx('{$images}');", [
            '-d',
            'open_basedir=' . realpath(self::ROOT) . '/php',
        ]);
        self::assertStringContainsString('outside open_basedir', $output);
    }

    public function testBatchesComeInOrderWithAShortLastOne(): void
    {
        $data = Dataset::fromTensors(Tensor::arange(5));
        self::assertSame([[[0, 1], null], [[2, 3], null], [[4], null]], self::batches($data->batches(2)));
        self::assertSame([[[0, 1], null], [[2, 3], null]], self::batches($data->batches(2, dropLast: true)));
        self::assertSame([], self::batches(Dataset::fromTensors(Tensor::ones([0, 3]))->batches(2, shuffle: true)));
        self::assertThrows(ArgumentException::class, 'size must be 1 or more', static fn() => $data->batches(0));
        self::assertThrows(
            ShapeException::class,
            '5 samples but 4 labels',
            static fn() => Dataset::fromTensors(Tensor::ones([5]), Tensor::ones([4])),
        );
    }

    public function testShufflingKeepsPairsTogetherAndDiffersEachPass(): void
    {
        $data = Dataset::fromTensors(Tensor::arange(20), Tensor::arange(20));
        [$first, $second] = [
            self::batches($data->batches(8, shuffle: true)),
            self::batches($data->batches(8, shuffle: true)),
        ];
        $samples = array_merge(...array_column($first, 0));
        self::assertSame($samples, array_merge(...array_column($first, 1)));
        self::assertEqualsCanonicalizing(range(0, 19), $samples);
        self::assertNotSame($first, $second);
    }

    public function testBatchesArriveOnTheDefaultDevice(): void
    {
        [$data, $id] = [Dataset::fromTensors(Tensor::ones([3]), Tensor::arange(3)), self::vulkan()['id']];
        Engine::setDefaultDevice($id);
        self::assertSame(
            [$id, $id],
            array_map(static fn($tensor) => $tensor->device(), $data->batches(2, shuffle: true)->current()),
        );
    }
}
