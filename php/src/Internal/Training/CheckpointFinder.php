<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Exception\FileException;
use Talario\Internal\Training\Distributed\Team;

/**
 * Looks at a run's checkpoint path before it starts.
 *
 * @internal
 */
final class CheckpointFinder
{
    /** The file to resume from, if there is one. Only the first process needs to see it. */
    public static function find(string $path, Team $team): ?CheckpointFile
    {
        $contents = $team->onFirst(static function () use ($path): ?array {
            if (!self::isWritable($path)) {
                throw new FileException(
                    "fit: the checkpoint '{$path}' must be a local file in a folder that can be written to",
                );
            }
            $file = file_exists($path) ? self::read($path) : null;
            return $file === null ? null : [$file->entries, $file->generator];
        });
        return $contents === null ? null : new CheckpointFile($path, ...$contents);
    }

    private static function read(string $path): CheckpointFile
    {
        try {
            return CheckpointFile::read($path);
        } catch (FileException $error) {
            throw new FileException(
                "{$error->getMessage()}. To start anew, rename or remove {$path}.",
                previous: $error,
            );
        }
    }

    /** Checked before training, so that a typo in the path does not cost an epoch. */
    private static function isWritable(string $path): bool
    {
        $isFileName = preg_match('~^$|/$|\0|^[\w+.-]+://~D', $path) === 0;
        // @mago-expect lint:no-error-control-operator Outside open_basedir, asking raises a warning.
        return $isFileName && @is_dir(dirname($path)) && is_writable(dirname($path));
    }
}
