<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Closure;
use Talario\Exception\FileException;
use Talario\Internal\Store\Disk;
use Talario\Internal\Store\Guard;

/**
 * Where results go. It is checked before the work starts.
 *
 * @internal
 */
final class Destination
{
    /**
     * @param ?string $path null for stdout
     * @param list<string> $inputs files that must stay as they are
     */
    public function __construct(
        private readonly ?string $path,
        array $inputs,
    ) {
        $own = $path === null ? self::identity(fstat(STDOUT)) : self::identityOf($path);
        foreach ($inputs as $input) {
            if ($own !== null && $own === self::identityOf($input)) {
                throw new FileException("the output would overwrite {$input}, which is an input; choose another file");
            }
        }
        if ($path !== null) {
            self::expectFile($path);
        }
    }

    /** It may be missing, if it can be made. */
    public static function expectFolder(string $path): void
    {
        $existing = $path;
        while (!file_exists($existing) && dirname($existing) !== $existing) {
            $existing = dirname($existing);
        }
        if (!is_dir($existing) || !is_writable($existing)) {
            $cause = is_dir($existing) ? 'is not writable' : 'is a file, and not a folder';
            throw new FileException("cannot write in {$path}: {$existing} {$cause}");
        }
    }

    /**
     * A file is replaced only once it is whole.
     *
     * @param Closure(resource): void $write
     */
    public function fill(Closure $write): void
    {
        if ($this->path === null) {
            $write(STDOUT);
            return;
        }
        // A link stays a link.
        $path = is_file($this->path) ? (string) realpath($this->path) : $this->path;
        $temporary = dirname($path) . '/.talario-' . bin2hex(random_bytes(8)) . '.tmp';
        $failure = "cannot write {$this->path}";
        try {
            $file = Guard::run($failure, static fn(): mixed => self::begin($temporary, $path));
            $write($file);
            Guard::run($failure, static function () use ($file, $temporary, $path): void {
                if (!fsync($file) || !fclose($file)) {
                    throw new FileException('it did not reach the disk');
                }
                Disk::move($temporary, $path);
            });
        } finally {
            Disk::tryRemove($temporary);
        }
    }

    private static function expectFile(string $path): void
    {
        if (str_ends_with($path, '/') || file_exists($path) && !is_file($path)) {
            throw new FileException("cannot write {$path}: it is not a regular file");
        }
        // Making the folder could change which file a path with '..' names.
        if (!is_dir(dirname($path))) {
            throw new FileException('cannot write in ' . dirname($path) . ': there is no such folder');
        }
        self::expectFolder(dirname($path));
    }

    /** @return resource */
    private static function begin(string $temporary, string $path): mixed
    {
        $file = Disk::open($temporary, 'xb');
        if (is_file($path)) {
            chmod($temporary, (int) fileperms($path) & 0o777);
        }
        return $file;
    }

    private static function identityOf(string $path): ?string
    {
        return is_file($path) ? self::identity(stat($path)) : null;
    }

    /** @param array<array-key, int>|false $status */
    private static function identity(array|false $status): ?string
    {
        return $status === false ? null : "{$status['dev']}:{$status['ino']}";
    }
}
