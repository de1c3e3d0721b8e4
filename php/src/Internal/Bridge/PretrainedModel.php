<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Closure;
use ReflectionMethod;
use Talario\Exception\ArgumentException;

/**
 * A configured model that comes from the hub, or from a folder with a repository's files.
 *
 * @internal
 */
final class PretrainedModel
{
    public const KEYS = ['class', 'repository', 'revision', 'file', 'quantize', 'adapter'];

    /**
     * @param array<string, string> $arguments the further ones of `load()`
     * @param ?Closure(Closure(string): object): object $mirror lends a local copy of a folder that lies elsewhere
     */
    public function __construct(
        public readonly string $name,
        public readonly string $class,
        public readonly string $repository,
        private readonly array $arguments = [],
        public readonly ?Closure $mirror = null,
    ) {}

    /**
     * @param array<string, string> $settings under `KEYS`
     * @param ?Closure(Closure(string): object): object $mirror
     */
    public static function of(string $name, array $settings, string $subject, ?Closure $mirror = null): self
    {
        return new self(
            $name,
            $settings['class'] ?? throw new ArgumentException("{$subject} needs a 'class'"),
            $settings['repository'] ?? throw new ArgumentException("{$subject} needs a 'repository'"),
            array_intersect_key($settings, array_flip(array_slice(self::KEYS, 2))),
            $mirror,
        );
    }

    public function load(): object
    {
        if (!str_starts_with($this->class, 'Talario\\Pretrained\\') || !method_exists($this->class, 'load')) {
            throw new ArgumentException(
                "the 'class' of the model '{$this->name}' must be one in Talario\\Pretrained, not {$this->class}",
            );
        }
        $method = new ReflectionMethod($this->class, 'load');
        $others = array_diff(array_keys($this->arguments), array_column($method->getParameters(), 'name'));
        if ($others !== []) {
            $keys = implode("', '", $others);
            throw new ArgumentException("the model '{$this->name}' has '{$keys}', which {$this->class} does not take");
        }
        $load = fn(string $folder): object => (object) $method->invoke(null, $folder, ...$this->arguments);
        return $this->mirror === null ? $load($this->repository) : ($this->mirror)($load);
    }

    /** Whether it gives vectors, and no labels. */
    public function onlyEmbeds(): bool
    {
        return method_exists($this->class, 'embed') && !method_exists($this->class, 'predict');
    }
}
