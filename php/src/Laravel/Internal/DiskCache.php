<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Closure;
use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Filesystem\Factory;
use Illuminate\Filesystem\Filesystem;
use Illuminate\Filesystem\FilesystemAdapter;
use Talario\Exception\FileException;
use Talario\Internal\Persistence\Disk;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Persistence\Guard;
use Talario\Internal\Persistence\Lock;
use Talario\ModelStore;

/**
 * This server's copy of a model that lies on a disk. Each version is a folder, which appears whole by a rename.
 * One process downloads it, while the others wait.
 *
 * @internal
 */
final class DiskCache
{
    /** @param string $place how messages name the folder on the disk */
    private function __construct(
        private readonly Container $container,
        private readonly string $disk,
        private readonly string $path,
        public readonly string $dir,
        public readonly string $place,
    ) {}

    /** Null for a model that names no disk. */
    public static function of(Container $container, ?string $disk, string $path): ?self
    {
        if ($disk === null) {
            return null;
        }
        $path = implode('/', array_diff(explode('/', $path), ['', '.']));
        $root = (string) $container->make('path.storage') . '/framework/cache/talario-models';
        return new self(
            $container,
            $disk,
            $path,
            "{$root}/" . hash('xxh3', "{$disk}:{$path}"),
            "{$path} on the disk '{$disk}'",
        );
    }

    /**
     * @param Closure(string): object $load is given the folder of the newest version, which stays while it runs
     * @param string $remedy what to do if there is no model
     */
    public function load(Closure $load, string $remedy = ''): object
    {
        $this->guard(fn() => Disk::createFolder("{$this->dir}/versions"));
        $version = $this->current()[0] ?? null;
        while ($version !== null) {
            $folder = "{$this->dir}/versions/{$version}";
            $model = $this->locked(LOCK_SH, static fn(): ?object => is_dir($folder) ? $load($folder) : null);
            if ($model !== null) {
                return $model;
            }
            $version = $this->locked(LOCK_EX, $this->refresh(...));
        }
        throw new FileException("there is no model in {$this->place}{$remedy}");
    }

    public function save(object $model): void
    {
        $this->guard(fn() => Disk::createFolder($this->dir));
        Lock::hold("{$this->dir}/upload.lock", LOCK_EX, function () use ($model): void {
            try {
                ModelStore::save($model, "{$this->dir}/upload");
                Guard::run("cannot save a model in {$this->place}", fn() => $this->remote()->upload(
                    "{$this->dir}/upload",
                ));
            } finally {
                (new Filesystem())->deleteDirectory("{$this->dir}/upload");
            }
        });
    }

    /** @return ?string the version that is now here */
    private function refresh(): ?string
    {
        // It asks under the lock, so that a slow process does not bring an older version back.
        $current = $this->current();
        while ($current !== null) {
            [$version, $download] = $current;
            try {
                return $this->guard(fn(): string => $this->install($version, $download));
            } catch (FileException $error) {
                // A newer save may have removed the files meanwhile.
                $current = $this->current();
                if ($version === ($current[0] ?? null)) {
                    throw $error;
                }
            }
        }
        return null;
    }

    /** @return ?array{string, Closure(string): void} */
    private function current(): ?array
    {
        return $this->guard(fn(): ?array => $this->remote()->current());
    }

    /** It is opened only on use, since a test with a fake model may have no such disk. */
    private function remote(): DiskFolder
    {
        /** @var Factory $disks */
        $disks = $this->container->make('filesystem');
        /** @var FilesystemAdapter $disk */
        $disk = $disks->disk($this->disk);
        return new DiskFolder($disk, $this->path);
    }

    /** @param Closure(string): void $download */
    private function install(string $version, Closure $download): string
    {
        [$files, $staging, $versions] = [new Filesystem(), "{$this->dir}/staging", "{$this->dir}/versions"];
        $files->deleteDirectory($staging);
        if (!is_dir("{$versions}/{$version}")) {
            $download($staging);
            Disk::move($staging, "{$versions}/{$version}");
        }
        foreach (array_diff(Disk::names($versions), [$version]) as $old) {
            // It is moved first, since a folder that was half removed would pass for whole.
            Disk::move("{$versions}/{$old}", $staging);
            $files->deleteDirectory($staging);
        }
        return $version;
    }

    /**
     * @template T
     * @param int<1, 2> $kind
     * @param Closure(): T $work
     * @return T
     */
    private function locked(int $kind, Closure $work): mixed
    {
        return Lock::hold("{$this->dir}/" . Folder::LOCK, $kind, static function () use ($work): mixed {
            clearstatcache();
            return $work();
        });
    }

    /**
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    private function guard(Closure $work): mixed
    {
        return Guard::run("cannot fetch the model in {$this->place}", $work);
    }
}
