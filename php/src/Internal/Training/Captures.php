<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use ReflectionFunction;

/**
 * Finds whether a closure can reach certain objects, such as the parameters of a model that is being cloned.
 *
 * @internal
 */
final class Captures
{
    /** Only an array that contains itself is nested deeper. */
    private const MAX_DEPTH = 64;

    /** @var array<int, true> The objects that have been searched, by id. */
    private array $seen = [];

    /** @param array<int, mixed> $wanted by the ids of the objects to look for */
    public function __construct(
        private readonly array $wanted,
    ) {}

    /** Whether a value leads to one of the objects, through arrays, properties and the variables that closures bind. */
    public function reach(mixed $value, int $depth = 0): bool
    {
        if (is_object($value) && !array_key_exists(spl_object_id($value), $this->seen)) {
            $this->seen[spl_object_id($value)] = true;
            return array_key_exists(spl_object_id($value), $this->wanted) || $this->reach(self::held($value));
        }
        /** @var mixed $item */
        foreach (is_array($value) && $depth < self::MAX_DEPTH ? $value : [] as $item) {
            if ($this->reach($item, $depth + 1)) {
                return true;
            }
        }
        return false;
    }

    /** @return array<array-key, mixed> */
    private static function held(object $object): array
    {
        $closure = $object instanceof Closure ? new ReflectionFunction($object) : null;
        return (
            $closure === null
                ? get_mangled_object_vars($object)
                : [$closure->getClosureThis(), $closure->getClosureUsedVariables()]
        );
    }
}
