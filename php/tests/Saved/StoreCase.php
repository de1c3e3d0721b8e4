<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\Dataset;
use Talario\Exception\FileException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Tables;
use Talario\ModelStore;
use Talario\Tests\TestCase;

abstract class StoreCase extends TestCase
{
    protected string $dir;

    protected function setUp(): void
    {
        parent::setUp();
        $this->dir = sys_get_temp_dir() . '/talario-store-' . bin2hex(random_bytes(8));
    }

    protected function tearDown(): void
    {
        exec('rm -rf ' . escapeshellarg($this->dir));
    }

    /** The model after each way of saving and loading it. */
    protected function copies(object $model): array
    {
        ModelStore::save($model, $this->dir);
        return [
            ModelStore::load($this->dir),
            ModelStore::load($this->dir, mmap: true),
            ModelStore::fromString(ModelStore::toString($model)),
        ];
    }

    protected function assertRefused(string $message): void
    {
        self::assertThrows(FileException::class, $message, fn() => ModelStore::load($this->dir));
    }

    protected function metadata(): array
    {
        return json_decode(file_get_contents("{$this->dir}/talario-model.json"), true);
    }

    /** Without a checksum, so that the reader goes on to the contents. */
    protected function rewrite(array $metadata): void
    {
        file_put_contents("{$this->dir}/talario-model.json", json_encode(['checksum' => null] + $metadata));
    }

    protected function weights(): string
    {
        return glob("{$this->dir}/talario-*.safetensors")[0];
    }

    protected function names(): array
    {
        return array_values(array_diff(scandir($this->dir), ['.', '..']));
    }

    /** A file with its cells left as text, which is how `talario predict` reads it. */
    protected static function loadText(string $path): Dataset
    {
        return Dataset::of(new FrameSource(Tables::readText($path, []), null));
    }
}
