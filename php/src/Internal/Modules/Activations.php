<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Closure;
use ReflectionClass;
use ReflectionNamedType;
use ReflectionProperty;
use Talario\Internal\Native;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Finds the properties in which a forward pass stores tensors, by comparing them before and after it. Under `noGrad`,
 * nothing else tells such an activation from a constant.
 *
 * Such a property gets a mark: true if it is permanent, and false if it is provisional. A provisional mark is dropped
 * if the next pass does not write the property, since a tensor that is stored once, as by `$this->mean ??= ...`, is
 * state.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of assignment is told apart by a condition of its own.
 */
final class Activations
{
    /** The mangled name of the property in which a module keeps its marks. */
    public const MARKS = "\0" . Module::class . "\0activationMarks";

    /** @var list<Module> Those that the innermost running `watch` covers. */
    private static array $watched = [];

    /** Whether a forward pass could store a tensor in the module. Most have no such property, and skip the comparison. */
    public static function arePossible(Module $module): bool
    {
        for ($class = new ReflectionClass($module); $class !== false; $class = $class->getParentClass()) {
            if (array_filter($class->getProperties(), self::canTakeTensors(...)) !== []) {
                return true;
            }
        }
        return false;
    }

    /** @return array<string, bool> by the properties' mangled names */
    public static function marks(Module $module): array
    {
        /** @var array<string, bool> */
        return get_mangled_object_vars($module)[self::MARKS] ?? [];
    }

    /**
     * The marks, with the properties that its code shows to hold activations. A property that only some passes write
     * may be stored once, so its marks decide if it has been watched.
     *
     * @param ?array<string, bool> $marks null if no pass was seen to change the module
     * @return array<string, bool>
     */
    public static function properties(Module $module, ?array $marks): array
    {
        $writes = ForwardWrites::of($module);
        return $marks === null ? $writes->all : $marks + $writes->replaced;
    }

    /** Whether a module around this one is watching it already. */
    public static function isWatched(Module $module): bool
    {
        return in_array($module, self::$watched, true);
    }

    /**
     * Runs a pass of the model, and marks the modules that it calls by a direct `forward()`, which bypasses `__invoke`.
     *
     * @param array<array-key, mixed> $inputs the pass's arguments
     */
    public static function watch(Module $model, array $inputs, Closure $pass): mixed
    {
        $modules = $model->modules();
        [$before, $marks] = [array_map(get_mangled_object_vars(...), $modules), array_map(self::marks(...), $modules)];
        [$outer, self::$watched] = [self::$watched, $modules];
        try {
            /** @var mixed $output */
            $output = $pass(...$inputs);
        } finally {
            self::$watched = $outer;
        }
        foreach ($modules as $at => $module) {
            $isChanged = $marks[$at] !== [] || $before[$at] !== get_mangled_object_vars($module);
            if ($isChanged && self::marks($module) === $marks[$at] && self::arePossible($module)) {
                $next = self::mark($module, $marks[$at], $before[$at], $inputs, $output);
                Property::of($module, self::MARKS)->write($module, $next);
            }
        }
        return $output;
    }

    /**
     * @param array<string, bool> $marks from earlier passes, by the properties' mangled names
     * @param array<array-key, mixed> $before the module's properties before this pass, except those with a permanent mark
     * @param array<array-key, mixed> $inputs
     * @return array<string, bool>
     */
    public static function mark(Module $module, array $marks, array $before, array $inputs, mixed $output): array
    {
        $next = array_filter($marks);
        /** @var mixed $value */
        foreach (array_diff_key(get_mangled_object_vars($module), $next, [self::MARKS => 0]) as $name => $value) {
            /** @var mixed $old */
            $old = $before[$name] ?? null;
            if (!($value instanceof Tensor || is_array($value)) || $value === $old) {
                continue;
            }
            if (array_key_exists($name, $marks) || self::isTransient($value, $inputs)) {
                $next[(string) $name] = true;
            } elseif (!self::isState($value, $old, $output)) {
                $next[(string) $name] = $old !== null;
            }
        }
        return $next;
    }

    /**
     * Whether it is one of the pass's inputs, or on its tape.
     *
     * @param Tensor|array<array-key, mixed> $value
     * @param array<array-key, mixed> $inputs
     */
    private static function isTransient(Tensor|array $value, array $inputs): bool
    {
        return in_array($value, $inputs, true) || $value instanceof Tensor && !$value->isLeaf();
    }

    /**
     * Whether it is a new parameter, or an update of a constant.
     *
     * @param Tensor|array<array-key, mixed> $value
     */
    private static function isState(Tensor|array $value, mixed $old, mixed $output): bool
    {
        return (
            $value instanceof Tensor
            && Native::isParameter($value)
            || $value !== $output
            && self::isUpdate($value, $old)
        );
    }

    /** Whether tensors were replaced, off the tape, by others of their shapes, as running statistics are. */
    private static function isUpdate(mixed $value, mixed $old): bool
    {
        if (is_array($value) && is_array($old) && array_keys($value) === array_keys($old)) {
            $isKept = static fn(mixed $new, mixed $was): bool => $new === $was || self::isUpdate($new, $was);
            return !in_array(false, array_map($isKept, $value, $old), true);
        }
        return (
            $value instanceof Tensor
            && $old instanceof Tensor
            && $value->isLeaf()
            && $value->shape() === $old->shape()
        );
    }

    private static function canTakeTensors(ReflectionProperty $property): bool
    {
        if ($property->isStatic() || $property->isReadOnly() || Property::isBuiltIn($property->class)) {
            return false;
        }
        $type = $property->getType();
        return !$type instanceof ReflectionNamedType
        || in_array($type->getName(), ['array', 'iterable', 'mixed', 'object', Tensor::class], true);
    }
}
