<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Closure;
use ReflectionClass;
use ReflectionFunction;
use ReflectionReference;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Copies a module with the tensors and modules in it. Anything that is shared within the original is shared within the
 * copy.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each kind of value is copied in its own way.
 */
final class DeepCopy
{
    /** @var array<int, Module> The copies so far, by the original's object id. */
    private array $modules = [];

    /** @var array<int, Tensor> */
    private array $tensors = [];

    /** @var array<int, true> The originals that training changes, by object id. */
    private array $trained = [];

    /** @var list<array{Closure, Property}> */
    private array $closures = [];

    private bool $sharesTensors = false;

    /** @var array<array-key, mixed> The properties of `$clone` as PHP copied them. */
    private readonly array $shallow;

    private function __construct(
        private readonly ?Module $clone,
    ) {
        $this->shallow = $clone === null ? [] : get_mangled_object_vars($clone);
    }

    /**
     * @template T of Module
     * @param T $original
     * @return T
     */
    public static function of(Module $original): Module
    {
        $copier = new self(null);
        /** @var T $copy */
        $copy = $copier->module($original);
        $copier->expectNoCaptures();
        return $copy;
    }

    /**
     * A copy that has other modules in place of some, and shares every tensor with the original.
     *
     * @template T of Module
     * @param T $original
     * @param array<int, Module> $replacements by the object id of the module that each replaces
     * @return T
     */
    public static function replacing(Module $original, array $replacements): Module
    {
        $copier = new self(null);
        [$copier->modules, $copier->sharesTensors] = [$replacements, true];
        /** @var T $copy */
        $copy = $copier->module($original);
        $copier->expectNoCaptures();
        return $copy;
    }

    /** Turns PHP's shallow copy into a deep one. It must be called from `__clone`. */
    public static function deepen(Module $clone): void
    {
        $copier = new self($clone);
        /** @var mixed $value */
        foreach ($copier->shallow as $mangled => $value) {
            if (is_object($value) || is_array($value)) {
                $property = Property::of($clone, (string) $mangled);
                $copier->overwrite($clone, $property, $copier->value($value, $property, 0));
            }
        }
        $copier->expectNoCaptures();
    }

    private function overwrite(Module $clone, Property $property, mixed $value): void
    {
        $reflection = $property->reflection;
        if (ReflectionReference::fromArrayElement($this->shallow, $property->mangled) !== null) {
            // A write would reach the original through the reference.
            $unset = static function () use ($clone, $reflection): void {
                // @mago-expect analysis:string-member-selector
                unset($clone->{$reflection->name});
            };
            (Closure::bind($unset, null, $reflection->class) ?? $unset)();
        }
        $property->writeInClone($clone, $value);
    }

    private function module(Module $original): Module
    {
        $id = spl_object_id($original);
        if (array_key_exists($id, $this->modules)) {
            return $this->modules[$id];
        }
        [$values, $this->trained[$id]] = [get_mangled_object_vars($original), true];
        // A child may link back to the module being cloned. `__clone` cannot see that original, so it goes by
        // properties.
        if ($this->clone !== null && $original::class === $this->clone::class && $this->isShallowCopyOf($values)) {
            return $this->modules[$id] = $this->clone;
        }
        AllocationBudget::spend();
        $copy = (new ReflectionClass($original))->newInstanceWithoutConstructor();
        $this->modules[$id] = $copy;
        /** @var mixed $value */
        foreach ($values as $mangled => $value) {
            $property = Property::of($original, (string) $mangled);
            $property->write($copy, $this->value($value, $property, 0));
        }
        return $copy;
    }

    /** @param array<array-key, mixed> $values */
    private function isShallowCopyOf(array $values): bool
    {
        // NAN differs from itself.
        $isComparable = static fn(mixed $value): bool => !is_float($value) || !is_nan($value);
        return array_filter($values, $isComparable) === array_filter($this->shallow, $isComparable);
    }

    private function value(mixed $value, Property $property, int $depth): mixed
    {
        if (is_array($value)) {
            $property->expectDepth($depth);
            return array_map(fn(mixed $item): mixed => $this->value($item, $property, $depth + 1), $value);
        }
        return match (true) {
            $value instanceof Module => $this->module($value),
            $value instanceof Tensor && !$this->sharesTensors => $this->tensor($value, $property),
            $value instanceof Closure => $this->closure($value, $property),
            default => $value,
        };
    }

    private function tensor(Tensor $original, Property $property): Tensor
    {
        [$id, $isParameter] = [spl_object_id($original), Native::isParameter($original)];
        if ($isParameter || $property->role !== null) {
            $this->trained[$id] = true;
        }
        if (array_key_exists($id, $this->tensors)) {
            return $this->tensors[$id];
        }
        AllocationBudget::spend($original->numel());
        // The copy keeps the role: a frozen parameter can be unfrozen, and a computed tensor is no leaf.
        return $this->tensors[$id] = $original->isLeaf()
            ? $original
                ->detach()
                ->clone()
                ->requiresGrad_($isParameter && $original->isFloatingPoint())
                ->requiresGrad_($original->requiresGrad())
            : Engine::enableGrad(static fn(): Tensor => $original->detach()->requiresGrad_()->clone());
    }

    /** A closure whose `$this` is a module or a tensor is bound to the copy. */
    private function closure(Closure $original, Property $property): ?Closure
    {
        $this->closures[] = [$original, $property];
        $owner = (new ReflectionFunction($original))->getClosureThis();
        return $owner instanceof Module || $owner instanceof Tensor
            ? Closure::bind($original, (object) $this->value($owner, $property, 0))
            : $original;
    }

    /** PHP cannot change what a closure captured, so the copy would compute with the original's weights. */
    private function expectNoCaptures(): void
    {
        foreach ($this->closures as [$closure, $property]) {
            if ($this->hasTrained($closure, 0)) {
                throw new ArgumentException(
                    "cannot copy the module: the closure in {$property->label()} has captured one of its layers or "
                    . 'weights; let it reach them through $this',
                );
            }
        }
    }

    private function hasTrained(mixed $value, int $depth): bool
    {
        // A recursive closure captures itself.
        if ($depth > 8) {
            return false;
        }
        if ($value instanceof Closure) {
            $function = new ReflectionFunction($value);
            $value = [$function->getClosureUsedVariables(), $depth > 0 ? $function->getClosureThis() : null];
        }
        return is_array($value)
            ? array_filter($value, fn(mixed $item): bool => $this->hasTrained($item, $depth + 1)) !== []
            : is_object($value) && array_key_exists(spl_object_id($value), $this->trained);
    }
}
