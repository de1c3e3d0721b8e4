<?php

declare(strict_types=1);

namespace Talario\Internal;

use ReflectionProperty;
use Talario\Exception\ArgumentException;
use Talario\NN\Buffer;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The modules and tensors that a module holds, at any depth, found through its properties.
 *
 * @internal
 */
final class Members
{
    /** Only an array that contains itself is nested deeper. */
    private const MAX_DEPTH = 64;

    /** @var list<Module> The root first. */
    public array $modules = [];

    /** @var array<string, Tensor> Parameters and buffers by dotted name. A shared one has several names. */
    public array $state = [];

    /** @var array<string, Tensor> The same without buffers, and with each tensor under its first name only. */
    public array $parameters = [];

    /** @var array<int, true> The parameters found so far, by object id. */
    private array $seen = [];

    /** @var array<int, true> The modules being searched, by object id, so that a link back to one is not followed. */
    private array $ancestors = [];

    public function __construct(Module $root)
    {
        $this->visitModule($root, '');
    }

    private function visitModule(Module $module, string $path): void
    {
        $id = spl_object_id($module);
        if (array_key_exists($id, $this->ancestors)) {
            return;
        }
        $this->ancestors[$id] = true;
        $this->modules[] = $module;
        $properties = get_mangled_object_vars($module);
        // As in PyTorch, a module's own tensors come before those of its children.
        $tensors = array_filter($properties, static fn(mixed $value): bool => $value instanceof Tensor);
        foreach (array_keys($tensors + $properties) as $key) {
            $property = self::property($module, (string) $key);
            $isUnnamed = $property->getAttributes(Unnamed::class) !== [];
            $name = $isUnnamed ? $path : self::join($path, $property->name);
            $this->visit($properties[$key] ?? null, $name, $property, 0);
        }
        unset($this->ancestors[$id]);
    }

    private function visit(mixed $value, string $path, ReflectionProperty $property, int $depth): void
    {
        if ($value instanceof Module) {
            $this->visitModule($value, $path);
        } elseif ($value instanceof Tensor) {
            $this->add($value, $path, $property);
        } elseif (is_array($value)) {
            if ($depth > self::MAX_DEPTH) {
                throw new ArgumentException("the property {$property->class}::\${$property->name} contains itself");
            }
            foreach (array_keys($value) as $key) {
                $this->visit($value[$key], self::join($path, (string) $key), $property, $depth + 1);
            }
        }
    }

    private function add(Tensor $tensor, string $name, ReflectionProperty $property): void
    {
        if (array_key_exists($name, $this->state)) {
            throw new ArgumentException("two of a module's tensors are named '{$name}'; rename one property");
        }
        $this->state[$name] = $tensor;
        if ($property->getAttributes(Buffer::class) === [] && !array_key_exists(spl_object_id($tensor), $this->seen)) {
            $this->seen[spl_object_id($tensor)] = true;
            $this->parameters[$name] = $tensor;
        }
    }

    /** A mangled name is "\0Class\0name" if private, "\0*\0name" if protected, and "name" if public. */
    private static function property(Module $module, string $mangled): ReflectionProperty
    {
        $end = strrpos($mangled, "\0");
        if ($end === false) {
            return new ReflectionProperty($module, $mangled);
        }
        // An anonymous class has a NUL in its own name.
        $class = substr($mangled, 1, $end - 1);
        return new ReflectionProperty(class_exists($class, false) ? $class : $module, substr($mangled, $end + 1));
    }

    private static function join(string $path, string $name): string
    {
        return $path === '' ? $name : "{$path}.{$name}";
    }
}
