<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use ErrorException;
use Talario\Exception\FileException;
use Talario\Internal\GgufFile;
use Talario\Internal\Handle;
use Talario\Internal\Native;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Support\Memory;
use Talario\Tensor;

/**
 * Reads a model's files from a folder or from the hub. Callers run it under `Guard`, which makes warnings exceptions.
 *
 * @internal
 */
final class Location
{
    /** @param Closure(string): ?string $find a file's path, or null if the model has no such file */
    public function __construct(
        private readonly Closure $find,
        private readonly bool $mapsWeights,
    ) {}

    /** Whether a name is that of a local folder, and not of a repository on the hub. */
    public static function isFolder(string $name): bool
    {
        return self::isLocal($name, is_dir(...));
    }

    /** The same for a file. A name that ends in `.gguf` is taken for one, so that a missing file is not sought on the hub. */
    public static function isFile(string $name): bool
    {
        return self::isLocal($name, is_file(...)) || str_ends_with($name, '.gguf') && !self::isFolder($name);
    }

    public function text(string $file): ?string
    {
        $path = $this->path($file);
        if ($path === null) {
            return null;
        }
        Memory::expect(2 * (int) filesize($path), $file);
        $text = (string) file_get_contents($path);
        return str_starts_with($text, "\u{FEFF}") ? substr($text, 3) : $text;
    }

    /**
     * @param string $prefix a subfolder and a slash, or nothing. It goes before the names of files and of tensors.
     * @param array<string, string> $formats what to quantise a matrix to, by the ending of its name
     * @return array<string, Tensor>
     */
    public function tensors(string $prefix, array $formats): array
    {
        $read = fn(string $file): array => $this->tensorsIn($prefix . $file, $formats);
        $files = $this->path($prefix . Export::WEIGHTS) === null ? $this->shards($prefix) : [Export::WEIGHTS];
        $tensors = array_merge(...array_map($read, $files));
        return array_combine(
            array_map(static fn(int|string $name): string => $prefix . $name, array_keys($tensors)),
            $tensors,
        );
    }

    /**
     * @param array<string, string> $formats
     * @return array<string, Tensor> those of one safetensors file
     */
    public function tensorsIn(string $file, array $formats = []): array
    {
        $path = $this->path($file) ?? throw new FileException("it has no {$file}");
        return Native::loadWeights($path, mmap: $this->mapsWeights, formats: $formats);
    }

    public function gguf(string $file): Handle
    {
        return GgufFile::open($this->path($file) ?? throw new FileException("there is no file {$file}"));
    }

    /** @return array<string, Tensor> */
    public function ggufTensors(Handle $file): array
    {
        return GgufFile::tensors($file, $this->mapsWeights);
    }

    /** @param Closure(string): bool $exists */
    private static function isLocal(string $name, Closure $exists): bool
    {
        // A long-running worker may have cached a path that has since been deleted.
        clearstatcache();
        try {
            return $exists($name);
        } catch (ErrorException $error) {
            // Under open_basedir, even asking about a repository's name is an error.
            return preg_match('~^\w[\w.-]*(/[\w.-]+)?$~D', $name) === 1 ? false : throw $error;
        }
    }

    /** @return list<string> */
    private function shards(string $prefix): array
    {
        $index = $prefix . Export::WEIGHTS . '.index.json';
        $json = $this->text($index) ?? throw new FileException(
            "it has no {$prefix}model.safetensors. Pickled weights, such as pytorch_model.bin, are never read, as they "
            . 'can run code. To convert them, load the model in Python and call save_pretrained()',
        );
        return array_values(array_unique(Config::parse($json, $index)->each('weight_map', '')));
    }

    private function path(string $file): ?string
    {
        $isOutside = in_array('..', explode('/', $file), true);
        return $isOutside ? throw new FileException("'{$file}' is outside it") : ($this->find)($file);
    }
}
