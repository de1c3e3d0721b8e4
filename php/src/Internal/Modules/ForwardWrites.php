<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use ReflectionClass;
use Talario\Internal\Native;
use Talario\NN\Module;

/**
 * The properties that `forward` writes and never reads back, as its compiled code shows. What they hold cannot change
 * a later result, so it is an activation, even if a bare `->forward()` stored it while nothing was watching.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of access has its own rule.
 */
final class ForwardWrites
{
    /** @var array<class-string, self> */
    private static array $known = [];

    /** @var array<string, true> Those that each pass assigns before it reads them, by their mangled names. */
    public array $replaced = [];

    /** @var array<string, true> Those, and the ones that some passes write and that no method reads. */
    public array $all = [];

    /** @var list<class-string> The class and its ancestors, less the built-in ones. */
    private array $classes = [];

    /** @var array<string, true> The properties that have been read so far. */
    private array $read = [];

    /** @var array<string, true> */
    private array $called = [];

    public static function of(Module $module): self
    {
        return self::$known[$module::class] ??= new self($module);
    }

    private function __construct(Module $module)
    {
        if (!method_exists($module, 'forward') || !Activations::arePossible($module)) {
            return;
        }
        for (
            $class = $module::class;
            $class !== false && !Property::isBuiltIn($class);
            $class = get_parent_class($class)
        ) {
            $this->classes[] = $class;
        }
        $written = $this->follow((new ReflectionClass($module))->getMethod('forward')->class, 'forward', true);
        foreach ($this->classes as $class) {
            foreach ((new ReflectionClass($class))->getMethods() as $method) {
                $this->follow($class, $method->name, false);
            }
        }
        // A property whose name is computed may be any.
        $unread = array_key_exists('', $this->read) ? [] : array_diff($written, array_keys($this->read));
        $this->all = $this->replaced + array_fill_keys(array_keys($unread), true);
    }

    /**
     * @param class-string $class
     * @param bool $isPass whether each pass runs this code, and nothing before it
     * @return array<string, string> the names of the properties that it may write, by their mangled names
     */
    private function follow(string $class, string $method, bool $isPass): array
    {
        $written = [];
        if (array_key_exists("{$class}::{$method}", $this->called)) {
            return [];
        }
        $this->called["{$class}::{$method}"] = true;
        foreach (Native::memberAccesses($class, $method) as [$kind, $name]) {
            if ($kind === 'r' || $kind === 'u' || $name === '') {
                $this->read[$name] = true;
            } elseif ($kind === 'c') {
                foreach ($this->classes as $owner) {
                    $written += $this->follow($owner, $name, false);
                }
            } elseif (property_exists($class, $name)) {
                $written[$mangled = self::mangled($class, $name)] = $name;
                if ($isPass && $kind === 'w' && array_intersect_key($this->read, ['' => 0, $name => 0]) === []) {
                    $this->replaced[$mangled] = true;
                }
            }
        }
        return $written;
    }

    /** @param class-string $class */
    private static function mangled(string $class, string $name): string
    {
        $property = (new ReflectionClass($class))->getProperty($name);
        return match (true) {
            $property->isPrivate() => "\0{$property->class}\0{$name}",
            $property->isProtected() => "\0*\0{$name}",
            default => $name,
        };
    }
}
