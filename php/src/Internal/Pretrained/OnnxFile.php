<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Handle;
use Talario\Internal\Onnx;
use Talario\Internal\Persistence\Guard;
use Talario\Tensor;

/**
 * Finds an ONNX model: as a file, in a folder or on the hub.
 *
 * @internal
 */
final class OnnxFile
{
    /** Where Optimum and Transformers.js put a repository's model. */
    private const USUAL_FILES = ['model.onnx', 'onnx/model.onnx'];

    /** @return array{Handle, list<Tensor>} the model and its weights */
    public static function load(string $repoOrPath, ?string $revision, ?string $file, bool $mmap): array
    {
        $find = static function () use ($repoOrPath, $revision, $file): array {
            $isFolder = $revision === null && Location::isFolder($repoOrPath);
            $isFile = $revision === null && $file === null && !$isFolder;
            if ($isFile && (str_ends_with($repoOrPath, '.onnx') || Location::isFile($repoOrPath))) {
                return [$repoOrPath, null, null];
            }
            return self::within($repoOrPath, $isFolder ? null : new Hub($repoOrPath, $revision ?? 'main'), $file);
        };
        [$path, $repository, $folder] = Guard::run("cannot load {$repoOrPath}", $find);
        return Onnx::load($path, $mmap, $repository, $folder);
    }

    /** @return array{string, ?Handle, ?string} its path, and where on the hub its external data is */
    private static function within(string $root, ?Hub $hub, ?string $file): array
    {
        $names = $file === null ? self::USUAL_FILES : [$file];
        foreach ($names as $name) {
            $path = $hub === null ? "{$root}/{$name}" : $hub->file($name);
            if ($path !== null && is_file($path)) {
                return [$path, $hub?->repository, $hub === null ? null : preg_replace('~[^/]*$~', '', $name)];
            }
        }
        $advice = $file === null ? '. Name its model with file:' : '';
        throw new FileException('it has no ' . implode(' or ', $names) . $advice);
    }
}
