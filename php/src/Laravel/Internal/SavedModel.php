<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Talario\Exception\FileException;
use Talario\Internal\Persistence\Folder;
use Talario\ModelStore;

/**
 * A configured model that `ModelStore` keeps in a folder.
 *
 * @internal
 */
final class SavedModel
{
    public function __construct(
        public readonly string $name,
        public readonly string $path,
        public readonly ?string $recipe,
    ) {}

    public function load(): object
    {
        try {
            return ModelStore::load($this->path);
        } catch (FileException $error) {
            throw $this->recipe === null || is_file("{$this->path}/" . Folder::METADATA)
                ? $error
                : new FileException(
                    "there is no model in {$this->path}; train it with `php artisan talario:train {$this->name}`",
                    previous: $error,
                );
        }
    }
}
