<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Members;
use Talario\Internal\Native;
use Talario\Internal\StateDict;
use Talario\Tensor;

/**
 * A layer or a whole model. A subclass defines `forward`, with any signature, and keeps its tensors and modules in
 * properties or in arrays there. There is no parent constructor to call.
 */
abstract class Module
{
    private bool $training = true;

    /** Runs `forward`. */
    public function __invoke(mixed ...$arguments): mixed
    {
        // @mago-expect analysis:non-existent-method Declaring it here would fix its signature.
        return $this->forward(...$arguments);
    }

    /** @return list<Tensor> */
    public function parameters(): array
    {
        return array_values($this->namedParameters());
    }

    /**
     * Each tensor that is not a `#[Buffer]`, once, under a name such as `hidden.weight`.
     *
     * @return array<string, Tensor>
     */
    public function namedParameters(): array
    {
        return (new Members($this))->parameters;
    }

    /**
     * The parameters and buffers, detached. They share the module's elements, so clone them to keep a snapshot.
     *
     * @return array<string, Tensor>
     */
    public function stateDict(): array
    {
        return array_map(static fn(Tensor $tensor): Tensor => $tensor->detach(), (new Members($this))->state);
    }

    /**
     * Copies tensors into the parameters and buffers of the same name. If it throws, nothing was copied.
     *
     * @param array<string, mixed> $state
     * @param bool $strict whether the names must be exactly those of `stateDict()`
     * @return array{missingKeys: list<string>, unexpectedKeys: list<string>}
     */
    public function loadStateDict(array $state, bool $strict = true): array
    {
        return StateDict::load((new Members($this))->state, $state, $strict);
    }

    /** Moves the tensors to a device, or converts the floating-point ones, in place. Optimizers go on working. */
    public function to(DType|string $device): static
    {
        $isDtype = $device instanceof DType || DType::tryFrom($device) !== null;
        if ($isDtype && !Tensor::zeros([0], device: 'cpu')->to($device)->isFloatingPoint()) {
            throw new ArgumentException('to: a module can be converted only to a floating-point dtype');
        }
        foreach ((new Members($this))->state as $tensor) {
            Native::relocate($tensor, $isDtype && !$tensor->isFloatingPoint() ? null : $device);
        }
        return $this;
    }

    /** Puts this module and all that it holds in training mode, or takes them out of it. */
    public function train(bool $mode = true): static
    {
        foreach ((new Members($this))->modules as $module) {
            $module->training = $mode;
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
        foreach ($this->parameters() as $parameter) {
            $parameter->requiresGrad_($requiresGrad && $parameter->isFloatingPoint());
        }
        return $this;
    }
}
