<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use ArrayAccess;
use ArrayIterator;
use Countable;
use IteratorAggregate;
use Override;
use Talario\Internal\Data\Fingerprint;
use Traversable;

/**
 * The samples in a list, or in a user's object that acts as one.
 *
 * @internal
 */
final class ArraySamples extends Samples
{
    /** @param list<mixed>|(ArrayAccess<mixed, mixed>&Countable) $items */
    public function __construct(
        private readonly array|(ArrayAccess&Countable) $items,
    ) {}

    /** @param ArrayAccess<mixed, mixed>&Countable $items */
    public static function of(ArrayAccess&Countable $items): self
    {
        // A collection that was sorted, filtered or keyed has other keys than 0, 1, 2...
        $held = self::held($items);
        if ($held !== null) {
            return new self(array_is_list($held) ? $items : array_values($held));
        }
        for ($index = count($items) - 1; $items instanceof Traversable && $index >= 0; $index--) {
            if (!$items->offsetExists($index)) {
                return new self(iterator_to_array($items, preserve_keys: false));
            }
        }
        return new self($items);
    }

    #[Override]
    public function count(): int
    {
        // @mago-expect analysis:possibly-invalid-argument An object is Countable by its type.
        return count($this->items);
    }

    #[Override]
    public function sample(int $index): mixed
    {
        return $this->items[$index];
    }

    #[Override]
    public function isRandom(): bool
    {
        return !is_array($this->items);
    }

    /** An object's samples may be costly, or differ from read to read, so only a collection's are compared. */
    #[Override]
    public function fingerprint(): array
    {
        return ['samples' => count($this) . ' of ' . Fingerprint::ofValue(self::held($this->items) ?? $this->items)];
    }

    /** @return ?array<mixed> the array inside a collection, which costs nothing to read */
    private static function held(mixed $items): ?array
    {
        $iterator = $items instanceof IteratorAggregate ? $items->getIterator() : null;
        return $iterator instanceof ArrayIterator ? $iterator->getArrayCopy() : null;
    }
}
