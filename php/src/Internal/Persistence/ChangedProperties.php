<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use ReflectionClass;
use ReflectionMethod;
use Talario\Exception\ArgumentException;
use Talario\Internal\Layers\Layer;
use Talario\Internal\Modules\DirectMembers;
use Talario\Internal\Modules\Property;
use Talario\Internal\Modules\TensorRole;
use Talario\NN\Module;
use Talario\Persistable;
use Talario\PersistsArguments;

/**
 * The properties that were changed after an object was constructed. They are saved beside its arguments, and set again
 * when it is loaded. An object that has its own `toSaved()` decides for itself what is saved.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of property has its own rule.
 */
final class ChangedProperties
{
    /**
     * @param Persistable $rebuilt what loading the original would give
     * @return array<string, mixed> the original's values, by name
     */
    public static function between(Persistable $original, Persistable $rebuilt, Equivalence $equivalence): array
    {
        if (!self::savesArguments($original)) {
            return [];
        }
        [$values, $fresh, $changed] = [get_mangled_object_vars($original), get_mangled_object_vars($rebuilt), []];
        foreach (array_keys(array_diff_key($values + $fresh, self::unsaved($original))) as $mangled) {
            $isInBoth = array_key_exists($mangled, $values) && array_key_exists($mangled, $fresh);
            $property = Property::of(array_key_exists($mangled, $values) ? $original : $rebuilt, (string) $mangled);
            if (
                $property->reflection->class === Module::class
                || $property->role === TensorRole::NonPersistentBuffer
                || $isInBoth && $equivalence->holds($values[$mangled], $fresh[$mangled])
            ) {
                continue;
            }
            $name = $property->reflection->name;
            if (
                !array_key_exists($mangled, $values)
                || self::settable($rebuilt, $name)?->label() !== $property->label()
            ) {
                throw new ArgumentException(
                    "{$property->label()} is not as the constructor makes it, and cannot be set again; "
                    . 'make it an argument, or write toSaved() and fromSaved()',
                );
            }
            $changed[$name] = $values[$mangled];
        }
        return $changed;
    }

    /** @param array<array-key, mixed> $values from a saved model */
    public static function restore(Persistable $object, array $values): void
    {
        if (!self::savesArguments($object)) {
            $name = (string) array_key_first($values);
            throw new ArgumentException($object::class . " has no property \${$name} that can be set");
        }
        self::write($object, $values);
    }

    /** @param array<array-key, mixed> $values from a file, by name */
    public static function write(object $object, array $values): void
    {
        foreach (array_keys($values) as $name) {
            $property = self::settable($object, (string) $name);
            if ($property === null) {
                throw new ArgumentException($object::class . " has no property \${$name} that can be set");
            }
            /** @var mixed $old */
            $old = $property->reflection->isInitialized($object) ? $property->reflection->getValue($object) : null;
            // A file must not choose a function for the class to call. A property that held other text may take any
            // text.
            if (!is_object($values[$name]) && is_callable($values[$name]) && ($old === null || is_callable($old))) {
                throw new ArgumentException("{$property->label()} names a function; make it an argument, or a module");
            }
            $property->write($object, $values[$name]);
        }
    }

    /** The property of that name, if a file may set it. In a built-in layer, it must be public. */
    public static function settable(object $object, string $name): ?Property
    {
        for ($class = new ReflectionClass($object); $class !== false; $class = $class->getParentClass()) {
            if ($class->hasProperty($name)) {
                $found = $class->getProperty($name);
                $isOpen = $found->isPublic() || !Property::isBuiltIn($found->class);
                return $isOpen && !$found->isStatic() && !$found->isReadOnly()
                    ? Property::of($object, "\0{$found->class}\0{$name}")
                    : null;
            }
        }
        return null;
    }

    /**
     * The activations, which are not saved. Only a property that a forward pass is known to write counts as one. Any
     * other computed tensor may be state that a script stored.
     *
     * @return array<string, bool> the mangled names of the properties that hold activations
     */
    private static function unsaved(Persistable $object): array
    {
        [$names, $members] = [[], $object instanceof Module ? new DirectMembers($object) : null];
        foreach ($members->all ?? [] as [, , $role, $property]) {
            if ($role === TensorRole::Activation && array_key_exists($property->mangled, $members->marks ?? [])) {
                $names[$property->mangled] = true;
            }
        }
        return $names;
    }

    private static function savesArguments(Persistable $object): bool
    {
        // Reflection reports a trait's method as the using class's own. Only its file shows where it comes from.
        $method = new ReflectionMethod($object, 'toSaved');
        return (
            $method->class === Layer::class
            || $method->getFileName() === (new ReflectionClass(PersistsArguments::class))->getFileName()
        );
    }
}
