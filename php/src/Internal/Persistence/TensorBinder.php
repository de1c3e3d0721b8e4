<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use ReflectionProperty;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Puts saved tensors into the objects that are being loaded. Those that were tied stay tied.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A tensor is copied, shared or replaced, by what its property allows.
 */
final class TensorBinder
{
    /** @var array<array-key, Tensor> The loaded model's tensors, by their names in the weights. */
    private array $bound = [];

    /** @var array<array-key, Tensor> */
    private array $copies = [];

    /** @var array<int, true> By object id. */
    private array $overwritten = [];

    /**
     * @param array<array-key, Tensor> $saved
     * @param array<array-key, mixed> $trainable by name
     */
    public function __construct(
        private readonly array $saved,
        private readonly array $trainable,
    ) {}

    public function tensor(string $name): Tensor
    {
        return $this->bound[$name] ??= $this->withRequiresGrad($this->saved($name)->detach(), $name);
    }

    /** A copy to pass to a module's constructor, which may overwrite its arguments. */
    public function copy(string $name): Tensor
    {
        return $this->copies[$name] ??= $this->withRequiresGrad($this->saved($name)->detach()->clone(), $name);
    }

    /** @param bool $inPlace whether to keep the constructor's tensors, which a closure or an optimizer may hold too */
    public function fill(ModuleState $state, Record $record, bool $inPlace): void
    {
        foreach ($record->tensors as $key => $name) {
            $blank = $state->tensors[$key] ?? null;
            if ($blank !== null && (!$state->isPlaceholder($key) || $blank->shape() === $this->saved($name)->shape())) {
                TypeCheck::tensor($this->saved($name), $blank, "'{$key}' of {$record->class}");
                $isFree =
                    !array_key_exists($name, $this->bound)
                    && !array_key_exists(spl_object_id($blank), $this->overwritten);
                if ($isFree && ($state->isReadonly($key) || $inPlace && $blank->isContiguous())) {
                    $this->overwrite($blank, $name);
                }
            }
            $tensor = $this->tensor($name);
            if (
                !$tensor->requiresGrad()
                && ($state->isCustomParameter($key) || in_array($key, $record->frozen, true))
            ) {
                // Turning the flag on and off marks it as a frozen parameter. Otherwise it would count as a constant.
                $tensor->requiresGrad_($tensor->isFloatingPoint())->requiresGrad_(false);
            }
            $state->put($key, $tensor);
        }
        // train() would also set the children, which have modes of their own.
        (new ReflectionProperty(Module::class, 'training'))->setValue($state->owner, $record->training);
    }

    private function overwrite(Tensor $blank, string $name): void
    {
        $saved = $this->saved($name);
        if ($blank->dtype() !== $saved->dtype()) {
            Native::relocate($blank->requiresGrad_(false), $saved->dtype());
        }
        if (!Native::adopt($blank, $saved)) {
            $blank->detach()->copy_($saved);
        }
        $this->overwritten[spl_object_id($blank)] = true;
        $this->bound[$name] = $this->withRequiresGrad($blank, $name);
    }

    private function withRequiresGrad(Tensor $tensor, string $name): Tensor
    {
        return $tensor->isLeaf() ? $tensor->requiresGrad_(array_key_exists($name, $this->trainable)) : $tensor;
    }

    private function saved(string $name): Tensor
    {
        return $this->saved[$name] ?? throw new ArgumentException("the weights have no tensor '{$name}'");
    }
}
