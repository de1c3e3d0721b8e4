<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Native;
use Talario\Internal\Support\Memory;
use Talario\Persistable;
use Talario\SafeTensorsIO;

/**
 * A saved model on disk. Weights are named by their content and never rewritten, and renaming the metadata is what
 * switches from one model to the next.
 *
 * @internal
 */
final class Folder
{
    public const METADATA = 'talario-model.json';
    public const LOCK = '.talario-lock';

    private const WEIGHTS = '/^talario-[0-9a-f]{32}\.safetensors$/D';

    /** Only the process that holds the lock writes here. Anything already there was left by a save that was killed. */
    private const STAGING = '.talario-staging';

    public function __construct(
        private readonly string $dir,
    ) {
        if ($dir === '' || str_contains($dir, '://') || str_contains($dir, "\0")) {
            throw new FileException("a model's folder must be a local path, not '" . addcslashes($dir, "\0") . "'");
        }
    }

    public function write(Snapshot $snapshot): void
    {
        $this->change(function (string $staging) use ($snapshot): void {
            $this->sweep($this->publish($snapshot, $staging));
            (new Export($this->dir))->withdraw();
        });
    }

    /** @param Closure(string): void $save runs under the exclusive lock, and is given an empty staging folder */
    public function change(Closure $save): void
    {
        Guard::run("cannot save a model in {$this->dir}", function () use ($save): void {
            Disk::createFolder($this->dir);
            Lock::hold($this->path(self::LOCK), LOCK_EX, function () use ($save): void {
                $staging = $this->path(self::STAGING);
                Disk::removeFolder($staging);
                mkdir($staging);
                try {
                    $save($staging);
                } finally {
                    Disk::removeFolder($staging);
                }
            });
        });
    }

    /** Whether a model was saved here, in either layout. */
    public function hasModel(): bool
    {
        clearstatcache();
        return is_file($this->path(self::METADATA)) || is_file($this->path(Export::CONFIG));
    }

    /** The name of the file with a model's weights. */
    public static function weightsOf(Manifest $manifest): string
    {
        return self::weightsName($manifest->weightsHash);
    }

    /** Removes the model. The caller holds the lock. */
    public function clear(): void
    {
        if (is_file($this->path(self::METADATA))) {
            unlink($this->path(self::METADATA));
        }
        $this->sweep('');
    }

    /** @return Snapshot|Persistable the model itself, if the last save was in the hub's layout */
    public function read(bool $mmap): Snapshot|Persistable
    {
        $failure = "cannot load the model in {$this->dir}";
        $read = function () use ($mmap): Snapshot|Persistable {
            clearstatcache();
            $exported = is_file($this->path(self::METADATA)) ? null : (new Export($this->dir))->load();
            return $exported ?? $this->readOnce($mmap);
        };
        try {
            return Guard::run($failure, $read);
        } catch (FileException $error) {
            // A save may have removed the weights after their name was read. The shared lock keeps saves out.
            $lock = $this->path(self::LOCK);
            return Guard::run($failure, static fn(): bool => is_readable($lock))
                ? Guard::run($failure, static fn(): Snapshot|Persistable => Lock::hold($lock, LOCK_SH, $read))
                : throw $error;
        }
    }

    private function readOnce(bool $mmap): Snapshot
    {
        Memory::expect(2 * $this->size(self::METADATA));
        $manifest = Manifest::read((string) file_get_contents($this->path(self::METADATA)));
        $name = self::weightsOf($manifest);
        [$path, $bytes] = [$this->path($name), $this->size($name)];
        $manifest->expectWeights($bytes, null);
        $check = static function () use ($manifest, $path, $bytes, $mmap): void {
            $manifest->expectWeights($bytes, $mmap ? null : (string) hash_file(Manifest::HASH, $path));
            // Each entry of the header becomes a PHP object.
            $header = (int) unpack('P', (string) file_get_contents($path, length: 8))[1];
            Memory::expect(16 * min($header, $bytes));
        };
        return $manifest->with(Native::loadWeights($path, $mmap, $check));
    }

    /** @return string the name of the weights */
    private function publish(Snapshot $snapshot, string $staging): string
    {
        [$weights, $metadata] = ["{$staging}/weights", "{$staging}/metadata"];
        SafeTensorsIO::save($weights, $snapshot->tensors);
        $hash = (string) hash_file(Manifest::HASH, $weights);
        clearstatcache();
        Disk::replace($metadata, Manifest::write($snapshot, $hash, (int) filesize($weights)));
        if (is_file($this->path(self::METADATA))) {
            $mode = (int) fileperms($this->path(self::METADATA)) & 0o777;
            chmod($weights, $mode);
            chmod($metadata, $mode);
        }
        Disk::move($weights, $this->path(self::weightsName($hash)));
        Disk::move($metadata, $this->path(self::METADATA));
        return self::weightsName($hash);
    }

    private function sweep(string $current): void
    {
        foreach (array_diff(Disk::names($this->dir), [$current]) as $name) {
            if (preg_match(self::WEIGHTS, $name) === 1) {
                Disk::tryRemove($this->path($name));
            }
        }
    }

    /** It refuses what is not a regular file, since opening a pipe would wait for ever. */
    private function size(string $name): int
    {
        $path = $this->path($name);
        return is_file($path) ? (int) filesize($path) : throw new ArgumentException("there is no file {$name}");
    }

    private function path(string $name): string
    {
        return "{$this->dir}/{$name}";
    }

    private static function weightsName(string $hash): string
    {
        return "talario-{$hash}.safetensors";
    }
}
