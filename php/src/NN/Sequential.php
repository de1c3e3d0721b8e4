<?php

declare(strict_types=1);

namespace Talario\NN;

use ArrayAccess;
use ArrayIterator;
use Countable;
use Iterator;
use IteratorAggregate;
use Override;
use Talario\Exception\IndexException;
use Talario\Internal\Layers\Layer;
use Talario\Internal\Modules\Key;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * Modules that run one after another. They are named by position, or by their argument names.
 *
 * @implements ArrayAccess<mixed, Module>
 * @implements IteratorAggregate<array-key, Module>
 */
class Sequential extends Layer implements ArrayAccess, Countable, IteratorAggregate
{
    /** @var array<array-key, Module> */
    #[Key('')]
    private array $layers = [];

    public function __construct(Module ...$layers)
    {
        $this->layers = $layers;
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        if (Constructor::declarer(static::class) !== self::class) {
            return parent::fromSaved($saved);
        }
        // A slice keeps its layers' numbers, which the constructor would start from 0 again.
        $sequential = parent::fromSaved([]);
        $layers = TypeCheck::like($saved, ['layers' => []], 'Sequential')['layers'];
        array_map($sequential->replace(...), array_keys($layers), $layers);
        return $sequential;
    }

    public function forward(mixed $input): mixed
    {
        foreach ($this->layers as $layer) {
            /** @var mixed $input */
            $input = $layer($input);
        }
        return $input;
    }

    public function append(Module $module): static
    {
        // A slice keeps its layers' numbers, so the next one may be in use.
        $number = count($this->layers);
        while (array_key_exists($number, $this->layers)) {
            $number++;
        }
        $this->layers[$number] = $module;
        return $this;
    }

    #[Override]
    public function count(): int
    {
        return count($this->layers);
    }

    /** @return Iterator<array-key, Module> */
    #[Override]
    public function getIterator(): Iterator
    {
        return new ArrayIterator($this->layers);
    }

    #[Override]
    public function offsetExists(mixed $offset): bool
    {
        return $this->find($offset) !== null;
    }

    /** The layer with a position or a name, or a `Sequential` of the same layers for a slice such as `':-1'`. */
    #[Override]
    public function offsetGet(mixed $offset): Module
    {
        $ends = [];
        if (
            !is_string($offset)
            || preg_match('/^(-?\d{1,9})?:(-?\d{1,9})?$/D', $offset, $ends, PREG_UNMATCHED_AS_NULL) !== 1
        ) {
            return $this->layers[$this->key($offset)];
        }
        [$start, $stop] = [(int) ($ends[1] ?? 0), (int) ($ends[2] ?? count($this))];
        $slice = new self();
        $slice->layers = array_intersect_key(
            array_slice($this->layers, $start, preserve_keys: true),
            array_slice($this->layers, 0, $stop, preserve_keys: true),
        );
        return $slice;
    }

    #[Override]
    public function offsetSet(mixed $offset, mixed $value): void
    {
        $offset === null ? $this->append($value) : $this->replace($this->key($offset), $value);
    }

    /** Removes a layer, and numbers the unnamed ones afresh. */
    #[Override]
    public function offsetUnset(mixed $offset): void
    {
        unset($this->layers[$this->key($offset)]);
        $this->layers = array_merge($this->layers);
    }

    private function replace(int|string $key, Module $module): void
    {
        $this->layers[$key] = $module;
    }

    private function key(mixed $offset): int|string
    {
        return (
            $this->find($offset) ?? throw new IndexException(
                'Sequential: there is no layer ' . Show::value($offset) . ' among '
                    . Show::value(array_keys($this->layers)),
            )
        );
    }

    private function find(mixed $offset): int|string|null
    {
        if (is_int($offset)) {
            return array_keys($this->layers)[$offset < 0 ? $offset + count($this->layers) : $offset] ?? null;
        }
        return is_string($offset) && array_key_exists($offset, $this->layers) ? $offset : null;
    }
}
