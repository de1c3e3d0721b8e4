<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Talario\Exception\ArgumentException;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The modules and tensors that a module holds, at any depth, by dotted name.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity One walk fills every list, since it may run on each step.
 */
final class Members
{
    /** @var array<array-key, Module> Each once, and before those that it holds. */
    public array $modules = [];

    /** @var array<int, Module> Each once, and after those that it holds. */
    public array $childrenFirst = [];

    /** @var array<string, Tensor> Every tensor. A shared one has several names. */
    public array $tensors = [];

    /** @var array<string, Tensor> Each under its first name only. */
    public array $parameters = [];

    /** @var array<string, Tensor> The parameters, persistent buffers and constants. */
    public array $state = [];

    /** @var array<string, Tensor> The part of `$state` that a state dict may lack. */
    private array $optional = [];

    /** @var array<int, string> Each parameter's first name, by object id. */
    private array $firstNames = [];

    /** @var array<string, TensorRole> */
    private array $roles = [];

    /** @var array<int, true> The modules being searched, by object id, so that a link back to one is not followed. */
    private array $ancestors = [];

    public function __construct(
        Module $root,
        string $prefix = '',
        private readonly bool $recurse = true,
    ) {
        $this->visit($root, $prefix);
    }

    /** @return array<string, Tensor> The tensors with those roles, each under its first name only. */
    public function unique(TensorRole ...$roles): array
    {
        [$tensors, $seen] = [[], []];
        foreach ($this->tensors as $name => $tensor) {
            $id = spl_object_id($tensor);
            if (!array_key_exists($id, $seen) && in_array($this->roles[$name], $roles, true)) {
                [$seen[$id], $tensors[$name]] = [true, $tensor];
            }
        }
        return $tensors;
    }

    /** @return array<string, Tensor> */
    public function activations(): array
    {
        $isActivation = static fn(TensorRole $role): bool => (
            $role === TensorRole::Activation
            || $role === TensorRole::Computed
        );
        return array_intersect_key($this->tensors, array_filter($this->roles, $isActivation));
    }

    /**
     * Prepares a state dict for loading. It drops activations, and fills missing optional keys from the module.
     *
     * @template K of array-key
     * @param array<K, mixed> $state
     * @return array<K|string, mixed>
     */
    public function completed(array $state): array
    {
        return array_diff_key($state, $this->activations()) + $this->optional;
    }

    /** @return array<string, Tensor> All but the buffers. Early checkpoints number an optimizer's tensors by this list. */
    public function unbuffered(): array
    {
        return $this->unique(TensorRole::Parameter, TensorRole::Constant, TensorRole::Activation, TensorRole::Computed);
    }

    private function visit(Module $module, string $path): void
    {
        $id = spl_object_id($module);
        if (array_key_exists($id, $this->ancestors)) {
            return;
        }
        $this->ancestors[$id] = true;
        if (!array_key_exists($id, $this->childrenFirst)) {
            $this->modules[$path] = $module;
        }
        foreach ((new DirectMembers($module))->all as [$name, $member, $role, $property]) {
            if ($member instanceof Tensor && $role !== null) {
                $this->add(DirectMembers::join($path, $name), $member, $role, $property);
            } elseif ($member instanceof Module && $this->recurse) {
                $this->visit($member, DirectMembers::join($path, $name));
            }
        }
        $this->childrenFirst[$id] = $module;
        unset($this->ancestors[$id]);
    }

    private function add(string $name, Tensor $tensor, TensorRole $role, Property $property): void
    {
        if (array_key_exists($name, $this->tensors)) {
            throw new ArgumentException("two of a module's tensors are named '{$name}'; rename one property");
        }
        $this->tensors[$name] = $tensor;
        $this->roles[$name] = $role;
        if (
            ($role === TensorRole::Parameter || $role === TensorRole::Computed)
            && ($this->firstNames[spl_object_id($tensor)] ??= $name) === $name
        ) {
            $this->parameters[$name] = $tensor;
        }
        if ($role->isState()) {
            $this->state[$name] = $tensor;
        }
        // A writable constant may be a placeholder for an activation, in which case the saved state dict lacks it.
        if ($property->key->optional || $role === TensorRole::Constant && !$property->reflection->isReadOnly()) {
            $this->optional[$name] = $tensor;
        }
    }
}
