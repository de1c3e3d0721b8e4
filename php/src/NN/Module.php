<?php

declare(strict_types=1);

namespace Talario\NN;

use Override;
use Stringable;
use Talario\Autograd\RemovableHandle;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Activations;
use Talario\Internal\Modules\DeepCopy;
use Talario\Internal\Modules\DirectMembers;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Modules\Members;
use Talario\Internal\Modules\Property;
use Talario\Internal\Modules\StateDict;
use Talario\Internal\Modules\Summary;
use Talario\Internal\Modules\TensorRole;
use Talario\Internal\Native;
use Talario\Tensor;

/**
 * A layer or a whole model. A subclass defines `forward`, with any signature, and keeps its tensors and modules in
 * properties or in arrays there. There is no parent constructor to call.
 *
 * @mago-expect lint:cyclomatic-complexity,kan-defect,too-many-methods It has the methods of PyTorch's `Module`.
 */
abstract class Module implements Stringable
{
    /** It takes two passes to tell an activation from a tensor that is stored once. */
    private const CALLS_TO_WATCH = 2;

    private bool $training = true;

    /** Keeps `train()` from following a link back to this module. */
    private bool $isChangingMode = false;

    /** @var array<string, bool>|null The properties in which `forward` keeps activations, as `Activations` marks them. */
    private ?array $activationMarks = null;

    /** How many more calls also watch the modules within this one, which `forward` may run without `__invoke`. */
    private int $callsToWatch = self::CALLS_TO_WATCH;

    /** @var array<class-string, bool> */
    private static array $mayKeepActivations = [];

    /** Runs `forward` between the hooks, and notes which properties it keeps activations in. */
    public function __invoke(mixed ...$arguments): mixed
    {
        if ($this->callsToWatch > 0) {
            $this->callsToWatch--;
            if (!Property::isBuiltIn(static::class) && !Activations::isWatched($this)) {
                return Activations::watch($this, $arguments, $this->hookedForward(...));
            }
        }
        if (Hooks::$ofModules?->offsetExists($this)) {
            return $this->hookedForward(...$arguments);
        }
        // @mago-expect analysis:non-existent-method Declaring it here would fix its signature.
        return (self::$mayKeepActivations[static::class] ??= Activations::arePossible($this))
            ? $this->markedForward(...$arguments)
            : $this->forward(...$arguments);
    }

    private function hookedForward(mixed ...$arguments): mixed
    {
        // @mago-expect analysis:non-existent-method
        return Hooks::around(
            $this,
            Property::isBuiltIn(static::class) ? $this->forward(...) : $this->markedForward(...),
            $arguments,
        );
    }

    /** Runs `forward`, and marks the activations among this module's own properties. */
    private function markedForward(mixed ...$arguments): mixed
    {
        $marks = $this->activationMarks;
        $before = get_mangled_object_vars($this);
        // Holding a known activation would keep its memory, or make PHP copy its array.
        $before = $marks === null ? $before : array_diff_key($before, array_filter($marks));
        $output = null;
        try {
            // @mago-expect analysis:non-existent-method,mixed-assignment
            return $output = $this->forward(...$arguments);
        } finally {
            if ($marks !== null || $before !== get_mangled_object_vars($this)) {
                $this->activationMarks = Activations::mark($this, $marks ?? [], $before, $arguments, $output);
            }
        }
    }

    /**
     * Gives the clone its own tensors and modules, as `deepCopy()` does.
     *
     * @mago-expect analysis:missing-return-type With one, a subclass's `__clone` would have to declare it too.
     */
    public function __clone()
    {
        DeepCopy::deepen($this);
    }

    /** A line for each layer, with its settings and its number of parameters, and then the total. */
    #[Override]
    public function __toString(): string
    {
        return Summary::of($this);
    }

    /** @return list<Tensor> */
    public function parameters(bool $recurse = true): array
    {
        return array_values($this->namedParameters(recurse: $recurse));
    }

    /**
     * Each trainable tensor, frozen or not, once, under a name such as `hidden.weight`.
     *
     * @param bool $recurse false leaves out those of the modules that this one holds
     * @return array<string, Tensor>
     */
    public function namedParameters(string $prefix = '', bool $recurse = true): array
    {
        return (new Members($this, $prefix, $recurse))->parameters;
    }

    /** @return list<Tensor> */
    public function buffers(bool $recurse = true): array
    {
        return array_values($this->namedBuffers(recurse: $recurse));
    }

    /** @return array<string, Tensor> Each `#[Buffer]` once, persistent or not. */
    public function namedBuffers(string $prefix = '', bool $recurse = true): array
    {
        return (new Members($this, $prefix, $recurse))->unique(TensorRole::Buffer, TensorRole::NonPersistentBuffer);
    }

    /** @return list<Module> */
    public function children(): array
    {
        return array_values($this->namedChildren());
    }

    /** @return array<array-key, Module> Each module in this one's properties, or in arrays there, once. */
    public function namedChildren(): array
    {
        $children = (new DirectMembers($this))->modules();
        $ids = array_diff(array_unique(array_map(spl_object_id(...), $children)), [spl_object_id($this)]);
        return array_intersect_key($children, $ids);
    }

    /** @return list<Module> */
    public function modules(): array
    {
        return array_values($this->namedModules());
    }

    /** @return array<array-key, Module> This module, named `$prefix`, and then each that it holds at any depth, once. */
    public function namedModules(string $prefix = ''): array
    {
        return (new Members($this, $prefix))->modules;
    }

    /**
     * Calls `$fn` with each of `modules()`, children before their parents.
     *
     * @param callable(Module): mixed $fn
     */
    public function apply(callable $fn): static
    {
        foreach ((new Members($this))->childrenFirst as $module) {
            $fn($module);
        }
        return $this;
    }

    /**
     * Calls `$hook($module, $arguments)` before each call of the module. What it returns, unless null, replaces the
     * arguments: an array of them, or the only one.
     *
     * @param callable(static, array<mixed>): mixed $hook
     * @param bool $prepend whether it runs before the hooks that are there already
     */
    public function registerForwardPreHook(callable $hook, bool $prepend = false): RemovableHandle
    {
        return Hooks::add($this, 'before', $hook, $prepend);
    }

    /**
     * Calls `$hook($module, $arguments, $output)` after each call of the module. What it returns, unless null, replaces
     * the output.
     *
     * @param callable(static, array<mixed>, mixed): mixed $hook
     */
    public function registerForwardHook(callable $hook, bool $prepend = false): RemovableHandle
    {
        return Hooks::add($this, 'after', $hook, $prepend);
    }

    /**
     * Calls `$hook($module, $gradInput, $gradOutput)` in the backward pass, with a gradient or null for each argument
     * and each result. An array that it returns replaces `$gradInput`.
     *
     * @param callable(static, array<?Tensor>, array<?Tensor>): mixed $hook
     */
    public function registerFullBackwardHook(callable $hook, bool $prepend = false): RemovableHandle
    {
        return Hooks::add($this, 'backward', $hook, $prepend);
    }

    /** A module with copies of this one's tensors and modules, tied as these are. It has no hooks. */
    public function deepCopy(): static
    {
        return DeepCopy::of($this);
    }

    /**
     * The parameters, persistent buffers and constants, detached. They share the module's elements, so clone them to
     * keep a snapshot.
     *
     * @return array<string, Tensor>
     */
    public function stateDict(): array
    {
        return array_map(static fn(Tensor $tensor): Tensor => $tensor->detach(), (new Members($this))->state);
    }

    /**
     * Copies tensors into the module's own of the same names. If it throws, nothing was copied.
     *
     * @param array<string, mixed> $state
     * @param bool $strict whether the names must be exactly those of `stateDict()`
     * @return array{missingKeys: list<string>, unexpectedKeys: list<string>}
     */
    public function loadStateDict(array $state, bool $strict = true): array
    {
        $members = new Members($this);
        return StateDict::load($members->state, $members->completed($state), $strict);
    }

    /** Moves the tensors to a device, or converts the floating-point ones, in place. Optimizers go on working. */
    public function to(DType|string $device): static
    {
        $isDtype = $device instanceof DType || DType::tryFrom($device) !== null;
        if ($isDtype && !Tensor::zeros([0], device: 'cpu')->to($device)->isFloatingPoint()) {
            throw new ArgumentException('to: a module can be converted only to a floating-point dtype');
        }
        $members = new Members($this);
        // An activation that is on the tape cannot be moved, and the next pass replaces it.
        $computed = array_filter($members->activations(), static fn(Tensor $kept): bool => !$kept->isLeaf());
        foreach (array_diff_key($members->tensors, $computed) as $tensor) {
            Native::relocate($tensor, $isDtype && !$tensor->isFloatingPoint() ? null : $device);
        }
        return $this;
    }

    /** Puts this module and all that it holds in training mode, or takes them out of it. */
    public function train(bool $mode = true): static
    {
        // The other mode may keep other activations.
        $this->callsToWatch = $mode === $this->training ? $this->callsToWatch : self::CALLS_TO_WATCH;
        [$this->training, $this->isChangingMode] = [$mode, true];
        try {
            // Each child's own `train()` is called, since an override may keep a part in eval mode.
            foreach ($this->children() as $child) {
                if (!$child->isChangingMode) {
                    $child->train($mode);
                }
            }
        } finally {
            $this->isChangingMode = false;
        }
        return $this;
    }

    public function eval(): static
    {
        return $this->train(false);
    }

    /** Whether the module is in training mode, as it is at first. */
    public function training(): bool
    {
        return $this->training;
    }

    /** Forgets every parameter's gradient. */
    public function zeroGrad(): void
    {
        foreach ($this->parameters() as $parameter) {
            $parameter->zeroGrad();
        }
    }

    /** Unfreezes or freezes every parameter. */
    public function requiresGrad_(bool $requiresGrad = true): static
    {
        foreach ((new Members($this))->unique(TensorRole::Parameter) as $parameter) {
            $parameter->requiresGrad_($requiresGrad && $parameter->isFloatingPoint());
        }
        return $this;
    }
}
