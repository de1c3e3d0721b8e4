<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Contracts\Config\Repository;
use Illuminate\Contracts\Container\Container;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Options;
use Talario\Internal\Bridge\PretrainedModel;
use Talario\Internal\Support\TypeCheck;

/**
 * The models in config/talario.php. An entry is checked when it is used, so a bad one does not stop the application.
 *
 * @internal
 */
final class ModelConfig
{
    public function __construct(
        private readonly Container $container,
    ) {}

    /** @return list<string> */
    public function names(): array
    {
        return array_map(strval(...), array_keys($this->entries()));
    }

    public function find(string $name): SavedModel|PretrainedModel
    {
        $entries = $this->entries();
        if (!array_key_exists($name, $entries)) {
            $known = $entries === [] ? 'none' : "'" . implode("', '", $this->names()) . "'";
            throw new ArgumentException("config/talario.php has no model '{$name}'; it has {$known}");
        }
        $subject = "the model '{$name}' in config/talario.php";
        /** @var array<array-key, mixed> $entry */
        $entry = TypeCheck::like($entries[$name], [], $subject);
        if (array_key_exists('repository', $entry) || array_key_exists('class', $entry)) {
            $settings = Options::strings($entry, [...PretrainedModel::KEYS, 'disk'], $subject);
            $cache = DiskCache::of($this->container, $settings['disk'] ?? null, $settings['repository'] ?? '');
            return PretrainedModel::of($name, $settings, $subject, $cache === null ? null : $cache->load(...));
        }
        $settings = Options::strings($entry, ['path', 'recipe', 'disk'], $subject);
        $path = $settings['path'] ?? throw new ArgumentException("{$subject} needs a 'path' or a 'repository'");
        $cache = DiskCache::of($this->container, $settings['disk'] ?? null, $path);
        // A request and a worker have different working folders.
        $path = str_starts_with($path, '/') ? $path : (string) $this->container->make('path.base') . "/{$path}";
        return new SavedModel($name, $path, $settings['recipe'] ?? null, $cache);
    }

    /**
     * The model that an SDK names: one of these, or else a repository or a folder, whose name has a slash.
     *
     * @param class-string $class the one that loads a repository
     */
    public function load(string $name, string $class): object
    {
        $isRepository = str_contains($name, '/') && !array_key_exists($name, $this->entries());
        return ($isRepository ? new PretrainedModel($name, $class, $name) : $this->find($name))->load();
    }

    public function trainable(string $name): SavedModel
    {
        $model = $this->find($name);
        return $model instanceof SavedModel && $model->recipe !== null
            ? $model
            : throw new ArgumentException(
                "the model '{$name}' needs a 'path' and a 'recipe' in config/talario.php to be trained",
            );
    }

    /** @return array<array-key, mixed> */
    private function entries(): array
    {
        /** @var Repository $config */
        $config = $this->container->make('config');
        return TypeCheck::like($config->get('talario.models', []), [], "'models' in config/talario.php");
    }
}
