<?php

declare(strict_types=1);

namespace Talario\Optim;

use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Internal\Native;
use Talario\Internal\Settings;
use Talario\Tensor;

/** Updates parameters from their gradients. */
abstract class Optimizer
{
    /** @var list<Tensor> */
    private array $parameters = [];

    /** @var array<int, int> How many updates each parameter has had. */
    private array $steps = [];

    /** @var array<int, array<string, Tensor>> */
    private array $state = [];

    /**
     * @param iterable<mixed> $params
     * @param float $lr the learning rate, which may be changed between steps
     */
    public function __construct(
        iterable $params,
        public float $lr,
    ) {
        Settings::atLeast(static::class, 0, ['lr' => $lr]);
        // Iterating over a tensor would give views of its rows.
        $given = array_map(self::leaf(...), $params instanceof Tensor ? [$params] : iterator_to_array($params, false));
        if ($given === []) {
            throw new ArgumentException(static::class . ': there are no parameters to optimize');
        }
        $this->parameters = array_values(array_combine(array_map(spl_object_id(...), $given), $given));
    }

    /** Forgets every parameter's gradient. */
    public function zeroGrad(): void
    {
        foreach ($this->parameters as $parameter) {
            $parameter->zeroGrad();
        }
    }

    /** Updates each parameter that has a gradient, and starts the recorded work. */
    public function step(): void
    {
        $steps = $this->steps;
        foreach ($this->parameters as $index => $parameter) {
            $gradient = $parameter->grad();
            if ($gradient !== null) {
                $steps[$index] = ($steps[$index] ?? 0) + 1;
                $this->update($index, $parameter, $gradient, $steps[$index]);
            }
        }
        Native::flush();
        // Counted only now, since a step that met a bad label has changed nothing.
        $this->steps = $steps;
    }

    /**
     * Records update number `$step`, from 1, of one parameter.
     *
     * @internal
     */
    abstract protected function update(int $index, Tensor $parameter, Tensor $gradient, int $step): void;

    /**
     * A tensor of a parameter's state: zeros at first, and always on the parameter's device.
     *
     * @internal
     */
    protected function state(int $index, string $name, Tensor $parameter): Tensor
    {
        $device = $parameter->device();
        $state = $this->state[$index][$name] ?? null;
        if ($state === null || $state->device() !== $device) {
            $state = $state?->to($device) ?? Tensor::zeros($parameter->shape(), device: $device);
            $this->state[$index][$name] = $state;
        }
        return $state;
    }

    private static function leaf(mixed $parameter): Tensor
    {
        if (!$parameter instanceof Tensor) {
            throw new ArgumentException(
                static::class . ': a parameter must be a tensor, not ' . get_debug_type($parameter),
            );
        }
        if (!$parameter->isLeaf()) {
            throw new AutogradException(static::class
            . ': a parameter must be a leaf, but this one was computed; detach() it');
        }
        return $parameter;
    }
}
