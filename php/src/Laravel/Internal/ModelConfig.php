<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Contracts\Config\Repository;
use Illuminate\Contracts\Container\Container;
use Talario\Exception\ArgumentException;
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
            $settings = self::settings($entry, ['class', 'repository', 'revision'], $subject);
            return new PretrainedModel(
                $name,
                $settings['class'] ?? throw new ArgumentException("{$subject} needs a 'class'"),
                $settings['repository'] ?? throw new ArgumentException("{$subject} needs a 'repository'"),
                $settings['revision'] ?? null,
            );
        }
        $settings = self::settings($entry, ['path', 'recipe'], $subject);
        $path = $settings['path'] ?? throw new ArgumentException("{$subject} needs a 'path' or a 'repository'");
        // A request and a worker have different working folders.
        $path = str_starts_with($path, '/') ? $path : (string) $this->container->make('path.base') . "/{$path}";
        return new SavedModel($name, $path, $settings['recipe'] ?? null);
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

    /**
     * @param array<array-key, mixed> $entry
     * @param list<string> $keys
     * @return array<array-key, string> those that are set
     */
    private static function settings(array $entry, array $keys, string $subject): array
    {
        $settings = [];
        foreach (array_keys($entry) as $key) {
            if (!in_array($key, $keys, strict: true)) {
                throw new ArgumentException("{$subject} has '{$key}', and takes only '" . implode("', '", $keys) . "'");
            }
            $settings[$key] = TypeCheck::like($entry[$key] ?? '', '', "'{$key}' of {$subject}");
        }
        return array_diff($settings, ['']);
    }
}
