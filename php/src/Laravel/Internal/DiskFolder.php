<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use ArrayAccess;
use Closure;
use Exception;
use Illuminate\Filesystem\FilesystemAdapter;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Persistence\Disk;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Persistence\Manifest;

/**
 * A model's folder on one of Laravel's disks, with the files that it would have locally. Its methods run under `Guard`.
 *
 * A disk has no locks, and may have neither an atomic write nor a rename. So a save writes its metadata twice, and a
 * reader that finds the one copy half written takes the other.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Writers and readers follow one protocol, which belongs in one place.
 */
final class DiskFolder
{
    private const SPARE = '.talario-model.spare.json';

    public function __construct(
        private readonly FilesystemAdapter $disk,
        private readonly string $path,
    ) {}

    /**
     * The model as it is now.
     *
     * @return ?array{string, Closure(string): void} a name that each save changes, and what copies it into a folder
     */
    public function current(): ?array
    {
        $metadata = $this->metadata();
        if ($metadata !== null) {
            return [hash(Manifest::HASH, $metadata), fn(string $to) => $this->downloadSaved($metadata, $to)];
        }
        $files = $this->listing();
        // The times of a listing are whole seconds, but each export has an id.
        $version = serialize([$files, array_key_exists(Export::RECORD, $files) ? $this->get(Export::RECORD) : null]);
        return (
            $files === [] ? null : [hash(Manifest::HASH, $version), fn(string $to) => $this->downloadAll($files, $to)]
        );
    }

    /** @param string $from a folder that `ModelStore` has written */
    public function upload(string $from): void
    {
        $metadata = (string) file_get_contents("{$from}/" . Folder::METADATA);
        [$weights, $old] = [Folder::weightsOf(Manifest::read($metadata)), $this->weights()];
        if ($weights !== $old || !$this->has($weights, (int) filesize("{$from}/{$weights}"))) {
            $this->put($weights, Disk::open("{$from}/{$weights}", 'rb'));
        }
        $this->put(self::SPARE, $metadata);
        $this->put(Folder::METADATA, $metadata);
        $this->disk->delete($this->pathOf(self::SPARE));
        // Other weights may be those that another server is saving just now.
        if ($old !== null && $old !== $this->weights()) {
            $this->disk->delete($this->pathOf($old));
        }
    }

    /** The name of the current weights, unless there are none or the metadata is damaged. */
    private function weights(): ?string
    {
        try {
            $metadata = $this->metadata();
            return $metadata === null ? null : Folder::weightsOf(Manifest::read($metadata));
        } catch (ArgumentException) {
            return null;
        }
    }

    /** A whole copy ends as `Manifest` ends it. The main one is read again if a save has ended in between. */
    private function metadata(): ?string
    {
        $isWhole = static fn(?string $text): bool => str_ends_with((string) $text, "\n]}\n");
        $main = $this->get(Folder::METADATA);
        if ($main === null || $isWhole($main)) {
            return $main;
        }
        $spare = $this->get(self::SPARE);
        return $isWhole($spare) ? $spare : $this->get(Folder::METADATA);
    }

    private function downloadSaved(string $metadata, string $to): void
    {
        $manifest = Manifest::read($metadata);
        $weights = Folder::weightsOf($manifest);
        $manifest->expectWeights(
            $this->download($weights, $to),
            (string) hash_file(Manifest::HASH, "{$to}/{$weights}"),
        );
        Disk::replace("{$to}/" . Folder::METADATA, $metadata);
    }

    /** @param array<array-key, array{int, int}> $files */
    private function downloadAll(array $files, string $to): void
    {
        foreach ($files as $name => [$size]) {
            if ($this->download((string) $name, $to) !== $size) {
                throw new FileException("{$name} did not arrive whole");
            }
        }
        if ($this->listing() !== $files) {
            throw new FileException('its files changed while they were read');
        }
    }

    /** @return int the file's size */
    private function download(string $name, string $to): int
    {
        $source = $this->disk->readStream($this->pathOf($name)) ?? throw new FileException("{$name} cannot be read");
        Disk::replace("{$to}/{$name}", static fn(mixed $file): mixed => stream_copy_to_stream($source, $file, null));
        clearstatcache();
        return (int) filesize("{$to}/{$name}");
    }

    /** @return array<array-key, array{int, int}> the size and the time of each file that is not hidden */
    private function listing(): array
    {
        [$files, $prefix] = [[], $this->pathOf('')];
        /** @var array<string, mixed>|ArrayAccess<string, mixed> $entry Flysystem 1 and 3 differ. */
        foreach ($this->disk->getDriver()->listContents($this->path, true) as $entry) {
            $name = substr((string) $entry['path'], strlen($prefix));
            if ($entry['type'] === 'file' && preg_match('~(^|/)\.~', $name) !== 1) {
                $files[$name] = is_array($entry)
                    ? [(int) $entry['size'], (int) ($entry['timestamp'] ?? 0)]
                    : [(int) $entry['fileSize'], (int) $entry['lastModified']];
            }
        }
        ksort($files);
        return $files;
    }

    private function has(string $name, int $size): bool
    {
        return $this->disk->exists($this->pathOf($name)) && $this->disk->size($this->pathOf($name)) === $size;
    }

    private function get(string $name): ?string
    {
        try {
            return (string) $this->disk->getDriver()->read($this->pathOf($name));
        } catch (Exception $error) {
            return $this->disk->exists($this->pathOf($name)) ? throw $error : null;
        }
    }

    /** @param string|resource $contents */
    private function put(string $name, mixed $contents): void
    {
        if ($this->disk->put($this->pathOf($name), $contents) === false) {
            throw new FileException("{$name} cannot be written");
        }
    }

    private function pathOf(string $name): string
    {
        return ltrim("{$this->path}/{$name}", '/');
    }
}
