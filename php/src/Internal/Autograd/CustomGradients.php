<?php

declare(strict_types=1);

namespace Talario\Internal\Autograd;

use Closure;
use Talario\Autograd\Context;
use Talario\Engine;
use Talario\Exception\AutogradException;
use Talario\Internal\Native;
use Talario\Tensor;

/**
 * One call of a custom function, kept until its backward pass.
 *
 * @internal
 */
final class CustomGradients
{
    /**
     * @param list<int> $inputs the positions of the arguments that are tensors
     * @param list<int> $saved the positions of the saved values that are not null
     * @param ?string $offTape a property of the context whose dependence on the arguments is not known
     */
    private function __construct(
        private readonly string $class,
        private readonly Closure $backward,
        private readonly Context $context,
        private readonly array $inputs,
        private readonly array $saved,
        private readonly ?string $offTape,
    ) {}

    /**
     * Returns `$results` with its tensors on the tape.
     *
     * @param list<mixed> $arguments
     * @param array<mixed> $results
     * @return array<mixed>
     */
    public static function attach(
        string $class,
        Closure $backward,
        Context $context,
        array $arguments,
        array $results,
    ): array {
        [$inputs, $outputs, $saved] = [
            self::tensors($arguments),
            self::tensors($results),
            self::tensors($context->savedTensors()),
        ];
        [$ticket, $attached] = Native::attachGradient(
            array_values($inputs),
            array_values($outputs),
            array_values($saved),
            $class,
        );
        // The tape holds the saved tensors from here on, so that they are freed with it.
        $context->saveForBackward(...array_fill(0, count($context->savedTensors()), null));
        $offTape = self::offTape(get_object_vars($context), $inputs);
        $call = new self($class, $backward, $context, array_keys($inputs), array_keys($saved), $offTape);
        Callbacks::keep($ticket, $call->run(...));
        return array_replace($results, array_combine(array_keys($outputs), $attached));
    }

    /**
     * Called by the backward pass.
     *
     * @param list<Tensor> $saved
     * @param list<Tensor> $gradients
     * @return list<?Tensor> one for each argument that is a tensor
     */
    private function run(array $saved, array $gradients): array
    {
        if ($this->offTape !== null && Engine::isGradEnabled()) {
            throw new AutogradException(
                "{$this->class} has no second derivative: \$ctx->{$this->offTape} holds a tensor that is not on the tape; use saveForBackward",
            );
        }
        $blanks = $this->context->savedTensors();
        $this->context->saveForBackward(...array_replace($blanks, array_combine($this->saved, $saved)));
        try {
            return $this->checked(($this->backward)($this->context, ...$gradients));
        } finally {
            $this->context->saveForBackward(...$blanks);
        }
    }

    /** @return list<?Tensor> */
    private function checked(mixed $result): array
    {
        $results = is_array($result) ? array_values($result) : [$result];
        [$given, $wanted] = [count($results), count($this->context->needsInputGrad)];
        if ($given < $wanted || array_filter(array_slice($results, $wanted)) !== []) {
            throw new AutogradException("{$this->class}::backward returned {$given} gradients for {$wanted} arguments");
        }
        return array_map(fn(int $position): ?Tensor => $this->gradient($results[$position] ?? null), $this->inputs);
    }

    private function gradient(mixed $value): ?Tensor
    {
        return $value === null || $value instanceof Tensor
            ? $value
            : throw new AutogradException(
                "{$this->class}::backward must return tensors or nulls, not " . get_debug_type($value),
            );
    }

    /**
     * The key of a value that holds a float tensor, which is neither an argument nor on the tape.
     *
     * @param array<mixed> $values
     * @param array<Tensor> $inputs
     */
    private static function offTape(array $values, array $inputs): ?string
    {
        $isOffTape = static fn(Tensor $tensor): bool => $tensor->isFloatingPoint()
        && !$tensor->requiresGrad()
        && !in_array($tensor, $inputs, strict: true);
        $holdsOne = static fn(mixed $value): bool => (
            array_filter(self::tensors(is_array($value) ? $value : [$value]), $isOffTape) !== []
        );
        $key = array_key_first(array_filter($values, $holdsOne));
        return $key === null ? null : (string) $key;
    }

    /**
     * @template K of array-key
     * @param array<K, mixed> $values
     * @return array<K, Tensor>
     */
    private static function tensors(array $values): array
    {
        return array_filter($values, static fn(mixed $value): bool => $value instanceof Tensor);
    }
}
