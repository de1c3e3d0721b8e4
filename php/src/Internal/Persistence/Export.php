<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use ErrorException;
use Exception;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;
use Talario\Persistable;
use Talario\SafeTensorsIO;
use Talario\Tensor;

/**
 * A model's folder in the Hugging Face hub's layout, whose several files are replaced atomically.
 *
 * The new files are staged in a subfolder, and renaming that subfolder commits the save. They are then moved into
 * place one by one. Until all have moved, also after a crash, readers look in the subfolder first.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Writers and readers follow one protocol, which belongs in one place.
 */
final class Export
{
    /** A folder holds a model in this layout exactly when it has this file. */
    public const CONFIG = 'config.json';

    public const WEIGHTS = 'model.safetensors';

    /** The file that records the model's class, an id of the save, and which of the model's files exist. */
    public const RECORD = 'talario-export.json';

    private const COMMITTED = '.talario-committed';

    public function __construct(
        private readonly string $dir,
    ) {}

    /**
     * @param ?class-string<Exportable> $class null for files that are no whole model
     * @param array<string, ?string> $texts by file name. Null removes a file that another model may have left.
     * @param array<string, Tensor> $tensors
     */
    public function write(?string $class, array $texts, array $tensors, string $weights = self::WEIGHTS): void
    {
        $folder = new Folder($this->dir);
        $folder->change(function (string $staging) use ($folder, $class, $texts, $tensors, $weights): void {
            $this->finish();
            $files = [$weights => true] + array_map(is_string(...), $texts);
            $record = [
                'class' => $class,
                'id' => bin2hex(random_bytes(8)),
                'files' => $files + array_fill_keys(array_keys($this->files($this->dir)), false),
            ];
            SafeTensorsIO::save("{$staging}/{$weights}", $tensors, ['format' => 'pt']);
            $texts[self::RECORD] = json_encode($record, JSON_THROW_ON_ERROR | JSON_PRETTY_PRINT) . "\n";
            foreach (array_filter($texts, is_string(...)) as $file => $text) {
                Disk::replace("{$staging}/{$file}", $text);
            }
            Disk::move($staging, $this->committed());
            $folder->clear();
            $this->finish();
        });
    }

    /**
     * Removes this model, because `ModelStore` has saved a newer one in the folder. The caller holds the folder's lock.
     */
    public function withdraw(): void
    {
        $this->finish();
        $files = array_keys(array_filter($this->files($this->dir)));
        if ($files !== []) {
            foreach ([self::CONFIG, ...$files, self::RECORD] as $file) {
                $this->remove($file);
            }
        } elseif (
            $this->has(self::CONFIG)
            && ($this->has(self::WEIGHTS) || $this->has(self::WEIGHTS . '.index.json'))
        ) {
            // Another program wrote this model, so it is only set aside.
            Disk::move("{$this->dir}/" . self::CONFIG, "{$this->dir}/config.replaced.json");
        }
    }

    /** The model, if `write()` saved one. */
    public function load(): ?Persistable
    {
        /** @var mixed $class */
        $class = $this->record($this->committed())['class'] ?? $this->record($this->dir)['class'] ?? null;
        /** @var ?Persistable */
        return is_string($class) && is_subclass_of($class, Exportable::class) ? [$class, 'load']($this->dir) : null;
    }

    /**
     * Runs `$read`, and again under the lock if a save came in between, so that all its files are of one model.
     *
     * @template T
     * @param Closure(): T $read
     * @return T
     */
    public function read(Closure $read): mixed
    {
        $version = $this->version();
        try {
            $result = $version === null ? null : [$read()];
            if ($result !== null && $this->version() === $version) {
                return $result[0];
            }
        } catch (Exception $error) {
            if ($this->version() === $version) {
                throw $error;
            }
        }
        return Lock::hold("{$this->dir}/" . Folder::LOCK, LOCK_SH, $read);
    }

    /** @return list<string> the files that `write()` saved */
    public function names(): array
    {
        return array_values(array_filter(
            [self::RECORD, ...array_keys(array_filter($this->files($this->dir)))],
            $this->has(...),
        ));
    }

    /** Where one of the model's files is, or null if it has none of this name. */
    public function path(string $file): ?string
    {
        return match (true) {
            is_file("{$this->committed()}/{$file}") => "{$this->committed()}/{$file}",
            $this->has($file) && ($this->files($this->committed())[$file] ?? true) => "{$this->dir}/{$file}",
            default => null,
        };
    }

    /** Moves the files of a committed save into place. The record goes last, as readers rely on it until then. */
    private function finish(): void
    {
        $committed = $this->committed();
        /** @var array<string, bool> $files */
        $files = $this->files($committed) + [self::RECORD => true];
        foreach ($files as $file => $isPresent) {
            if (!$isPresent) {
                $this->remove($file);
            } elseif (is_file("{$committed}/{$file}")) {
                if ($this->has($file)) {
                    chmod("{$committed}/{$file}", (int) fileperms("{$this->dir}/{$file}") & 0o777);
                }
                Disk::move("{$committed}/{$file}", "{$this->dir}/{$file}");
            }
        }
        Disk::removeFolder($committed);
    }

    /** @return ?array{mixed, bool} a value that each save changes, or null while files are being moved */
    private function version(): ?array
    {
        clearstatcache();
        return is_dir($this->committed()) ? null : [$this->record($this->dir)['id'] ?? null, $this->has(self::CONFIG)];
    }

    /** @return array<string, bool> */
    private function files(string $root): array
    {
        /** @var array<string, bool> $files */
        $files = TypeCheck::like($this->record($root)['files'] ?? [], [], 'files in ' . self::RECORD);
        // A record from elsewhere must not reach outside the folder.
        return array_filter($files, static fn(string $file): bool => basename($file) === $file, ARRAY_FILTER_USE_KEY);
    }

    /** @return array<array-key, mixed> */
    private function record(string $root): array
    {
        $path = "{$root}/" . self::RECORD;
        try {
            return (
                is_file($path)
                    ? TypeCheck::like(
                        Memory::parseJson((string) file_get_contents($path), self::RECORD),
                        [],
                        self::RECORD,
                    )
                    : []
            );
        } catch (ErrorException $error) {
            // A save may have moved it just now.
            clearstatcache();
            return is_file($path) ? throw $error : [];
        }
    }

    private function remove(string $file): void
    {
        if ($this->has($file)) {
            unlink("{$this->dir}/{$file}");
        }
    }

    private function has(string $file): bool
    {
        return is_file("{$this->dir}/{$file}");
    }

    private function committed(): string
    {
        return "{$this->dir}/" . self::COMMITTED;
    }
}
