<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Talario\Exception\FileException;
use Talario\Internal\Persistence\Folder;
use Talario\ModelStore;

/**
 * A configured model that `ModelStore` keeps in a folder, which is local or on one of Laravel's disks.
 *
 * @internal
 */
final class SavedModel
{
    public function __construct(
        public readonly string $name,
        private readonly string $path,
        public readonly ?string $recipe,
        public readonly ?DiskCache $cache = null,
    ) {}

    /** Where it is, for messages. */
    public function place(): string
    {
        return $this->cache->place ?? $this->path;
    }

    /** The folder on this server in which it is trained. */
    public function localFolder(): string
    {
        return $this->cache->dir ?? $this->path;
    }

    public function load(): object
    {
        $remedy = $this->recipe === null ? '' : "; train it with `php artisan talario:train {$this->name}`";
        if ($this->cache !== null) {
            return $this->cache->load(ModelStore::load(...), $remedy);
        }
        try {
            return ModelStore::load($this->path);
        } catch (FileException $error) {
            throw $remedy === '' || is_file("{$this->path}/" . Folder::METADATA)
                ? $error
                : new FileException("there is no model in {$this->path}{$remedy}", previous: $error);
        }
    }

    public function save(object $model): void
    {
        $this->cache === null ? ModelStore::save($model, $this->path) : $this->cache->save($model);
    }
}
