<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Members;
use Talario\Internal\Native;
use Talario\Tensor;

/**
 * A layer or a whole model. A subclass defines `forward`, with any signature, and keeps its tensors and modules in
 * properties or in arrays there. There is no parent constructor to call.
 *
 * @method mixed forward(mixed ...$arguments)
 */
abstract class Module
{
    private bool $training = true;

    /** Runs `forward`. */
    public function __invoke(mixed ...$arguments): mixed
    {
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
        $own = (new Members($this))->state;
        $missing = array_keys(array_diff_key($own, $state));
        $unexpected = array_keys(array_diff_key($state, $own));
        if ($strict && ($missing !== [] || $unexpected !== [])) {
            throw new ArgumentException(sprintf(
                'loadStateDict: missing keys [%s], unexpected keys [%s]',
                implode(', ', $missing),
                implode(', ', $unexpected),
            ));
        }

        $copies = [];
        foreach (array_intersect_key($own, $state) as $name => $target) {
            $copies[] = [$target, self::matching($state[$name] ?? null, $target, "loadStateDict: '{$name}'")];
        }
        Engine::noGrad(static function () use ($copies): void {
            foreach ($copies as [$target, $source]) {
                $target->copy_($source);
            }
        });
        return ['missingKeys' => $missing, 'unexpectedKeys' => $unexpected];
    }

    /** Moves the tensors to a device, or converts the floating-point ones, in place. Optimizers go on working. */
    public function to(DType|string $device): static
    {
        $isDtype = $device instanceof DType || DType::tryFrom($device) !== null;
        if ($isDtype && !Tensor::zeros([0], device: 'cpu')->to($device)->isFloatingPoint()) {
            throw new ArgumentException('to: a module can be converted only to a floating-point dtype');
        }
        foreach ((new Members($this))->state as $tensor) {
            if (!$isDtype || $tensor->isFloatingPoint()) {
                Native::relocate($tensor, $device);
            }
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

    private static function matching(mixed $source, Tensor $target, string $subject): Tensor
    {
        if (!$source instanceof Tensor) {
            throw new ArgumentException("{$subject} is " . get_debug_type($source) . ', not a tensor');
        }
        if ($source->shape() !== $target->shape()) {
            [$given, $own] = [implode(', ', $source->shape()), implode(', ', $target->shape())];
            throw new ShapeException("{$subject} has shape [{$given}], but the module's has [{$own}]");
        }
        return $source;
    }
}
