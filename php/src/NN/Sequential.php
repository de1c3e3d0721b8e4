<?php

declare(strict_types=1);

namespace Talario\NN;

use ArrayIterator;
use Countable;
use Iterator;
use IteratorAggregate;
use Override;
use Talario\Internal\Unnamed;

/**
 * Modules that run one after another. They are named by position, or by their argument names.
 *
 * @implements IteratorAggregate<array-key, Module>
 */
class Sequential extends Module implements Countable, IteratorAggregate
{
    /** @var array<array-key, Module> */
    #[Unnamed]
    private readonly array $layers;

    public function __construct(Module ...$layers)
    {
        $this->layers = $layers;
    }

    public function forward(mixed $input): mixed
    {
        return array_reduce($this->layers, static fn(mixed $value, Module $layer): mixed => $layer($value), $input);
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
}
