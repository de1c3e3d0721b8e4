<?php

declare(strict_types=1);

namespace Talario;

use Talario\Exception\ArgumentException;
use Talario\Internal\Autograd\Callbacks;
use Talario\Internal\Native;
use Talario\Internal\Support\TensorList;
use WeakReference;

/** Derivatives of any order, and checkpoints. */
final class Autograd
{
    private function __construct() {}

    /**
     * The gradient of the outputs' sum with respect to each input, under that input's key. No tensor's `grad()` changes.
     *
     * @param Tensor|iterable<Tensor> $outputs
     * @param Tensor|iterable<Tensor> $inputs
     * @param Tensor|iterable<?Tensor>|null $gradOutputs the gradient of each output. One number needs none
     * @param ?bool $retainGraph whether the graph is kept for another pass. By default it is with `createGraph`
     * @param bool $createGraph whether the results can be differentiated in turn
     * @param bool $onlyInputs only holds its place among PyTorch's arguments
     * @param bool $allowUnused whether an input that no output depends on gives null, and not an exception
     * @return ($allowUnused is true ? array<?Tensor> : array<Tensor>)
     */
    public static function grad(
        iterable $outputs,
        iterable $inputs,
        ?iterable $gradOutputs = null,
        ?bool $retainGraph = null,
        bool $createGraph = false,
        bool $onlyInputs = true,
        bool $allowUnused = false,
    ): array {
        if (!$onlyInputs) {
            throw new ArgumentException(
                'grad: onlyInputs must be true; to give every leaf its gradient, use backward()',
            );
        }
        $inputs = is_array($inputs) ? $inputs : TensorList::items($inputs);
        $gradients = Native::grad(
            self::tensors('outputs', TensorList::items($outputs)),
            self::tensors('inputs', $inputs),
            array_map(static fn(mixed $given): ?Tensor => $given === null
                ? null
                : self::tensor('gradOutputs', $given), TensorList::items($gradOutputs ?? [])),
            $retainGraph ?? $createGraph,
            $createGraph,
            $allowUnused,
        );
        return array_combine(array_keys($inputs), $gradients);
    }

    /**
     * Calls a function or a module without keeping its activations, which the backward pass computes again. It draws the
     * same random numbers then, and batch norm's running statistics are updated only once.
     *
     * @template T
     * @param callable(mixed...): T $function
     * @return T
     */
    public static function checkpoint(callable $function, mixed ...$arguments): mixed
    {
        if (!Engine::isGradEnabled()) {
            return $function(...$arguments);
        }
        // The tape holds the tensors, so that it can tell if one is written to, and free it with the graph.
        $tensors = array_filter($arguments, static fn(mixed $value): bool => $value instanceof Tensor);
        $others = array_replace($arguments, array_fill_keys(array_keys($tensors), null));
        // @mago-expect lint:prefer-first-class-callable The analyzer loses the type through one.
        $originals = array_map(static fn(Tensor $tensor): WeakReference => WeakReference::create($tensor), $tensors);
        $result = null;
        $ticket = Native::checkpoint(static function () use ($function, $arguments, &$result): void {
            $result = $function(...$arguments);
        }, array_values($tensors));
        Callbacks::keep($ticket, static function (array $tensors) use ($function, $others, $originals): array {
            $function(...array_replace($others, self::identified($originals, $tensors)));
            return [];
        });
        /** @var T */
        return $result;
    }

    /**
     * A checkpoint's tensors for its second run. What was one object is one again, since a function may compare them, as
     * attention does.
     *
     * @param array<WeakReference<Tensor>> $originals PHP makes only one for each object
     * @param array<Tensor> $restored
     * @return array<Tensor>
     */
    private static function identified(array $originals, array $restored): array
    {
        $standIns = array_combine(array_map(spl_object_id(...), $originals), $restored);
        return array_map(
            /** @param WeakReference<Tensor> $original */
            static fn(WeakReference $original): Tensor => $original->get() ?? $standIns[spl_object_id($original)],
            $originals,
        );
    }

    /**
     * @param array<mixed> $values
     * @return list<Tensor>
     */
    private static function tensors(string $parameter, array $values): array
    {
        return array_map(static fn(mixed $value): Tensor => self::tensor($parameter, $value), array_values($values));
    }

    private static function tensor(string $parameter, mixed $value): Tensor
    {
        return $value instanceof Tensor
            ? $value
            : throw new ArgumentException("grad: {$parameter} must hold tensors, not " . get_debug_type($value));
    }
}
