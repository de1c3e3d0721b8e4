<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use ArrayAccess;
use Countable;
use Generator;
use IteratorAggregate;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;

/**
 * Samples as a list that cannot be changed.
 *
 * @internal
 * @implements ArrayAccess<mixed, mixed>
 * @implements IteratorAggregate<int, mixed>
 */
abstract class BuiltInDataset implements ArrayAccess, Countable, IteratorAggregate
{
    protected function __construct(
        private readonly Samples $reader,
    ) {}

    /** @internal */
    public function reader(): Samples
    {
        return $this->reader;
    }

    #[Override]
    public function count(): int
    {
        return count($this->reader);
    }

    /** @return Generator<int, mixed> */
    #[Override]
    public function getIterator(): Generator
    {
        for ($index = 0; $index < count($this); $index++) {
            yield $index => $this->reader->sample($index);
        }
    }

    #[Override]
    public function offsetExists(mixed $offset): bool
    {
        return is_int($offset) && $offset >= 0 && $offset < count($this);
    }

    #[Override]
    public function offsetGet(mixed $offset): mixed
    {
        return $this->reader->sample(Indices::expect($offset, count($this), Show::className($this) . ': the script'));
    }

    #[Override]
    public function offsetSet(mixed $offset, mixed $value): never
    {
        $this->offsetUnset($offset);
    }

    #[Override]
    public function offsetUnset(mixed $offset): never
    {
        throw new ArgumentException(Show::className($this) . ': its samples cannot be changed');
    }
}
