<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Generator;
use Talario\DType;
use Talario\Exception\FileException;
use Talario\Internal\Persistence\Disk;
use Talario\Internal\Persistence\Guard;
use Talario\Tensor;

/**
 * The images in a folder that has a subfolder for each class.
 *
 * @internal
 */
final class FolderListing
{
    /** Includes formats that cannot be read, so that such a file is reported and not skipped. */
    private const IMAGE = '/\.(jpe?g|jfif|png|webp|gif|bmp|p[gp]m|tiff?|hei[cf]|avif)$/iD';

    /** Symbolic links may form a cycle. */
    private const MAX_DEPTH = 16;

    public readonly FileList $files;

    public readonly Tensor $labels;

    /** @var list<string> */
    public array $classes = [];

    /** @var list<int> How many images each class has. */
    private array $counts = [];

    /** @param ?Closure(string): bool $isValid */
    public function __construct(
        string $folder,
        private readonly ?Closure $isValid,
        private readonly bool $allowsEmpty,
    ) {
        $this->files = Guard::run("cannot read the images in {$folder}", function () use ($folder): FileList {
            // The images are read later, perhaps from another working directory.
            $root = $folder === '' ? false : realpath($folder);
            $prefix = $root === false ? throw new FileException('there is no such folder') : rtrim($root, '/') . '/';
            $files = new FileList($prefix, $this->classified($prefix));
            return count($files) > 0 ? $files : throw new FileException('it needs a folder of images for each class');
        });
        $this->labels = Tensor::arange(count($this->counts), device: 'cpu')->repeatInterleave(Tensor::from(
            $this->counts,
            DType::Int64,
            'cpu',
        ));
    }

    /** @return Generator<string> */
    private function classified(string $prefix): Generator
    {
        foreach (self::visible($prefix) as $name) {
            if (!is_dir($prefix . $name)) {
                if ($this->takes($prefix . $name)) {
                    throw new FileException("{$name} is in no class's folder");
                }
                continue;
            }
            $count = 0;
            foreach ($this->within($prefix, $name, 1) as $image) {
                yield $image;
                $count++;
            }
            if ($count === 0 && !$this->allowsEmpty) {
                throw new FileException("the class '{$name}' has no images; remove its folder, or set allowEmpty");
            }
            [$this->classes[], $this->counts[]] = [$name, $count];
        }
    }

    /** @return Generator<string> */
    private function within(string $prefix, string $folder, int $depth): Generator
    {
        if ($depth > self::MAX_DEPTH) {
            throw new FileException("{$prefix}{$folder} is more than " . self::MAX_DEPTH . ' folders deep');
        }
        foreach (self::visible($prefix . $folder) as $name) {
            $path = "{$folder}/{$name}";
            if (is_dir($prefix . $path)) {
                yield from $this->within($prefix, $path, $depth + 1);
            } elseif ($this->takes($prefix . $path)) {
                yield $path;
            }
        }
    }

    private function takes(string $path): bool
    {
        return $this->isValid === null ? preg_match(self::IMAGE, $path) === 1 : ($this->isValid)($path);
    }

    /** @return list<string> in the order of their bytes, whatever the locale */
    private static function visible(string $folder): array
    {
        // macOS leaves hidden metadata files that have the extensions of images.
        $names = array_filter(
            Disk::names($folder),
            static fn(string $name): bool => $name[0] !== '.' && $name !== '__MACOSX',
        );
        sort($names, SORT_STRING);
        return $names;
    }
}
