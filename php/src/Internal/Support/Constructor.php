<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use ReflectionClass;
use ReflectionParameter;
use Talario\Exception\ArgumentException;
use Talario\Tensor;

/**
 * Reads an object's constructor arguments back from its properties, and calls a constructor with saved ones.
 *
 * @internal
 */
final class Constructor
{
    /**
     * @param array<string, mixed> $known arguments that are in no property
     * @param list<string> $omitted
     * @return array<string, mixed>
     */
    public static function argumentsOf(object $object, array $known = [], array $omitted = []): array
    {
        $properties = get_mangled_object_vars($object);
        $private = "\0" . self::declarer($object::class) . "\0";
        $arguments = [];
        foreach (array_diff_key(self::parameters($object::class), array_flip($omitted)) as $name => $parameter) {
            $found = array_intersect_key($properties, array_flip([$private . $name, "\0*\0{$name}", $name]));
            $found = array_key_exists($name, $known) ? [$known[$name]] : array_values($found);
            if ($found === []) {
                throw new ArgumentException(
                    get_debug_type($object)
                    . " keeps its argument \${$name} in no property of that name; "
                    . 'promote it to one, or write toSaved() and fromSaved()',
                );
            }
            $arguments[$name] = self::argument($parameter, $found[0]);
        }
        return $arguments;
    }

    /**
     * @param class-string $class
     * @param array<string, mixed> $arguments
     */
    public static function call(string $class, array $arguments): object
    {
        $parameters = self::parameters($class);
        $rest = [];
        /** @var mixed $value */
        foreach ($arguments as $name => $value) {
            $parameter = $parameters[$name] ?? throw new ArgumentException("{$class} has no argument \${$name}");
            if ($parameter->isVariadic()) {
                /** @var array<array-key, mixed> $rest */
                $rest = TypeCheck::like($value, [], $name);
                array_map(static fn(mixed $item) => self::refuseCallable($parameter, $item), $rest);
                unset($arguments[$name]);
            } else {
                self::refuseCallable($parameter, $value);
            }
        }
        // PHP takes no positional argument after a named one.
        $arguments = $rest === [] ? $arguments : [...array_values($arguments), ...$rest];
        // @mago-expect analysis:unknown-class-instantiation Reflection would not check the types strictly.
        return new $class(...$arguments);
    }

    /**
     * The class that declares the constructor, which may be a parent.
     *
     * @param class-string $class
     */
    public static function declarer(string $class): string
    {
        return (new ReflectionClass($class))->getConstructor()->class ?? $class;
    }

    /**
     * @param class-string $class
     * @return array<string, ReflectionParameter> without `device`, which the process that loads a model chooses
     */
    private static function parameters(string $class): array
    {
        $parameters = (new ReflectionClass($class))->getConstructor()?->getParameters() ?? [];
        return array_diff_key(array_column($parameters, null, 'name'), ['device' => true]);
    }

    /** A flag such as `bias` leaves a tensor or null in the property of that name. */
    private static function argument(ReflectionParameter $parameter, mixed $held): mixed
    {
        return (string) $parameter->getType() === 'bool' && !is_bool($held) ? $held instanceof Tensor : $held;
    }

    /** Keeps a file from naming a function for a model to call. */
    private static function refuseCallable(ReflectionParameter $parameter, mixed $value): void
    {
        $types = is_string($value) || is_array($value) ? explode('|', ltrim((string) $parameter->getType(), '?')) : [];
        if (in_array('callable', $types, true) && !in_array(get_debug_type($value), $types, true)) {
            throw new ArgumentException("the argument \${$parameter->name} names a function; use a module instead");
        }
    }
}
