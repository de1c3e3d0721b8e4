<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\DirectMembers;
use Talario\Internal\Modules\Property;
use Talario\Internal\Modules\TensorRole;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Reads and replaces one module's saved tensors and its children, by their keys in a state dict.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each role and kind of property has its own rule.
 */
final class ModuleState
{
    /** @var array<array-key, Tensor> */
    public array $tensors = [];

    /** @var array<array-key, Module> */
    public array $modules = [];

    /** @var array<array-key, array{Property, list<array-key>, ?TensorRole}> Where each member is, and its role. */
    private array $locations = [];

    public function __construct(
        public readonly Module $owner,
    ) {
        foreach ((new DirectMembers($owner))->all as [$name, $member, $role, $property, $keys]) {
            if (array_key_exists($name, $this->locations)) {
                throw new ArgumentException('two members of ' . $owner::class . " are named '{$name}'; rename one");
            }
            $this->locations[$name] = [$property, $keys, $role];
            if ($member instanceof Module) {
                $this->modules[$name] = $member;
            } elseif ($role?->isState() === true || $role === TensorRole::Computed && $keys === []) {
                $this->tensors[$name] = $member;
            }
        }
    }

    /** Checks that a module fresh from its constructor has a place for each saved member, and needs no other. */
    public function expectMembersOf(Record $record): void
    {
        $expected = $this->tensors;
        foreach ($this->locations as $name => [, , $role]) {
            if ($role === TensorRole::Computed || $role === TensorRole::Activation || $this->isPlaceholder($name)) {
                unset($expected[$name]);
                $expected += array_intersect_key($record->tensors, [$name => true]);
            }
        }
        foreach (array_keys(array_diff_key($record->tensors, $this->locations)) as $name) {
            $property = ChangedProperties::settable($this->owner, (string) $name);
            if ($property !== null && !Property::isBuiltIn($property->reflection->class)) {
                [$this->locations[$name], $expected[$name]] = [[$property, [], null], true];
            }
        }
        TypeCheck::keys($record->tensors, $expected, "compared with what its constructor makes, {$record->class}");
        TypeCheck::keys($record->modules, $this->modules, "compared with what its constructor makes, {$record->class}");
    }

    /** Whether it is a parameter of a user's module. If frozen it looks like a constant, so the file has to list it. */
    public function isCustomParameter(int|string $name): bool
    {
        [$property, , $role] = $this->locations[$name];
        return $role === TensorRole::Parameter && $property->role === null;
    }

    /** Whether it is a writable constant, which the saved module may have replaced with another tensor or an activation. */
    public function isPlaceholder(int|string $name): bool
    {
        return $this->locations[$name][2] === TensorRole::Constant && !$this->isReadonly($name);
    }

    public function isReadonly(int|string $name): bool
    {
        return $this->locations[$name][0]->reflection->isReadOnly();
    }

    public function put(int|string $name, object $member): void
    {
        if (($this->tensors[$name] ?? $this->modules[$name] ?? null) === $member) {
            return;
        }
        if ($this->isReadonly($name)) {
            throw new ArgumentException(
                "'{$name}' of " . $this->owner::class . ' is readonly, and is not as the constructor makes it',
            );
        }
        [$property, $keys] = $this->locations[$name];
        /** @var mixed $value */
        $value = $keys === [] ? $member : self::with($property->reflection->getValue($this->owner), $keys, $member);
        $property->write($this->owner, $value);
    }

    /**
     * A nested array with the member at those keys.
     *
     * @param list<array-key> $keys
     */
    private static function with(mixed $array, array $keys, object $member): mixed
    {
        $key = array_shift($keys);
        if ($key === null || !is_array($array)) {
            return $member;
        }
        $array[$key] = self::with($array[$key] ?? null, $keys, $member);
        return $array;
    }
}
