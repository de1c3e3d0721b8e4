<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use SplFileInfo;
use Talario\Exception\ArgumentException;

/**
 * An image or a recording as a script passes it: a path, an `SplFileInfo`, or the contents of a file.
 *
 * @internal
 */
final class MediaFile
{
    /** The path or the contents. */
    public readonly string $source;

    public readonly bool $isPath;

    public function __construct(mixed $file, string $subject)
    {
        if (!is_string($file) && !$file instanceof SplFileInfo) {
            $given = get_debug_type($file);
            throw new ArgumentException("{$subject} must be of type string or SplFileInfo, not {$given}");
        }
        $this->source = is_string($file) ? $file : $file->getPathname();
        // Every such file has a NUL byte, and no path does.
        $this->isPath = $this->source !== '' && !str_contains($this->source, "\0");
    }
}
