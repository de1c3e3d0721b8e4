<?php

declare(strict_types=1);

namespace Talario\Autograd;

use Closure;
use Talario\Engine;
use Talario\Exception\AutogradException;
use Talario\Internal\Autograd\CustomGradients;
use Talario\Tensor;

/**
 * An op whose gradient you write yourself, like PyTorch's `autograd.Function`. A subclass has two static methods:
 *
 * - `forward(Context $ctx, ...$arguments)` returns a tensor, or an array that holds some.
 * - `backward(Context $ctx, Tensor ...$gradients)` takes a gradient for each of those tensors. It returns one for
 *   each argument, or null for an argument that has none.
 *
 * `forward` is not recorded on the tape. `backward` is under `createGraph`, which gives derivatives of higher order.
 */
abstract class CustomFunction
{
    /** Runs `forward`, and returns its result with `backward` as its gradient. */
    final public static function apply(mixed ...$arguments): mixed
    {
        [$forward, $backward] = [self::method('forward'), self::method('backward')];
        if (!array_is_list($arguments)) {
            throw new AutogradException(static::class
            . '::apply: gradients go by position, so arguments cannot be named');
        }
        $recording = Engine::isGradEnabled();
        $needsGrad = static fn(mixed $value): bool => $recording && $value instanceof Tensor && $value->requiresGrad();
        $context = new Context(array_map($needsGrad, $arguments));
        // @mago-expect analysis:mixed-assignment
        $result = Engine::noGrad(static fn(): mixed => $forward($context, ...$arguments));
        if (!in_array(true, $context->needsInputGrad, true)) {
            return $result;
        }
        $results = CustomGradients::attach(
            static::class,
            $backward,
            $context,
            $arguments,
            is_array($result) ? $result : [$result],
        );
        return is_array($result) ? $results : $results[0] ?? null;
    }

    /** Declaring the two methods here would fix their signatures. */
    private static function method(string $name): Closure
    {
        $method = static::class . "::{$name}";
        return is_callable($method) ? $method(...) : throw new AutogradException("there is no static method {$method}");
    }
}
