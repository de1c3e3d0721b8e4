<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use ReflectionFunction;
use Talario\Exception\ArgumentException;
use Talario\Internal\Digest;
use Talario\NN\Module;
use Talario\Persistable;
use Talario\Tensor;

/**
 * Compares a value in a model with the one in the same place of its rebuilt copy.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity It has a branch for each kind of value.
 */
final class Equivalence
{
    /** @var array<string, array{object, object}> The pairs found equal or still being compared. This ends cycles. */
    private array $pairs = [];

    /** @param array<int, Persistable|null> $copies the rebuilt objects, by number */
    public function __construct(
        private readonly ObjectGraph $graph,
        private readonly array $copies,
        private readonly TensorBinder $tensors,
    ) {}

    /** A module's layers follow from its arguments, so a constructor that alters one would build another model. */
    public function expectSameArguments(Persistable $original, Persistable $copy): void
    {
        [$saved, $again] = $original instanceof Module ? [$original->toSaved(), $copy->toSaved()] : [[], []];
        foreach (array_keys($saved + $again) as $name) {
            if (!$this->holds($saved[$name] ?? null, $again[$name] ?? null)) {
                throw new ArgumentException(
                    $original::class
                    . " comes back with other arguments: '{$name}' differs. Keep it unchanged, or write toSaved() and fromSaved()",
                );
            }
        }
    }

    /** @param int $depth in arrays, of which one may contain itself */
    public function holds(mixed $value, mixed $other, int $depth = 0): bool
    {
        return match (true) {
            is_array($value) => is_array($other) && $this->arrays($value, $other, $depth + 1),
            is_object($value) => is_object($other) && ($value === $other || $this->objects($value, $other)),
            is_float($value) && is_nan($value) => is_float($other) && is_nan($other),
            default => $value === $other || is_resource($value) && is_resource($other),
        };
    }

    /**
     * @param array<array-key, mixed> $values
     * @param array<array-key, mixed> $others
     */
    private function arrays(array $values, array $others, int $depth): bool
    {
        if ($depth > ValueEncoder::MAX_DEPTH || array_keys($values) !== array_keys($others)) {
            return false;
        }
        foreach (array_keys($values) as $key) {
            if (!$this->holds($values[$key], $others[$key], $depth)) {
                return false;
            }
        }
        return true;
    }

    private function objects(object $value, object $other): bool
    {
        $saved = $this->graph->referenceTo($value);
        if (
            $saved !== null
            && $other === (is_int($saved) ? $this->copies[$saved] ?? null : $this->tensors->tensor($saved))
        ) {
            return true;
        }
        if ($value::class !== $other::class) {
            return false;
        }
        $pair = spl_object_id($value) . ' ' . spl_object_id($other);
        if (array_key_exists($pair, $this->pairs)) {
            return true;
        }
        $this->pairs[$pair] = [$value, $other];
        $holds = $this->holds(self::contents($value), self::contents($other));
        if (!$holds) {
            unset($this->pairs[$pair]);
        }
        return $holds;
    }

    /**
     * @return array<array-key, mixed>
     * @mago-expect lint:halstead Each kind of object shows its contents in its own way.
     */
    private static function contents(object $value): array
    {
        if ($value instanceof Closure) {
            $function = new ReflectionFunction($value);
            $code = [$function->name, $function->getFileName(), $function->getStartLine()];
            return [$code, $function->getClosureThis(), $function->getClosureUsedVariables()];
        }
        if ($value instanceof Tensor) {
            return [$value->dtype(), $value->shape(), Digest::tensor($value)];
        }
        // @mago-expect analysis:invalid-type-cast Only a cast shows the contents of a date or an ArrayObject.
        return $value instanceof Persistable && !$value instanceof Module ? $value->toSaved() : (array) $value;
    }
}
