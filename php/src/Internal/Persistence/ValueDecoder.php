<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;

use function array_is_list;
use function count;
use function is_array;

/**
 * Reads what `ValueEncoder` wrote.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity It has a branch for each kind of value.
 */
final class ValueDecoder
{
    /** An array this short fits in the headroom that `Memory` leaves, so it is not checked. */
    private const FEW_ITEMS = 64;

    /**
     * @param Closure(string): mixed $tensor finds one by its name
     * @param Closure(int): mixed $object finds one by its number
     */
    public function __construct(
        private readonly Closure $tensor,
        private readonly Closure $object,
    ) {}

    public function decode(mixed $node): mixed
    {
        if (!is_array($node)) {
            return $node;
        }
        if (array_is_list($node)) {
            return $this->items($node);
        }
        $tag = count($node) === 1 ? array_key_first($node) : implode(', ', array_keys($node));
        /** @var mixed $content */
        $content = $node[$tag] ?? null;
        return match ($tag) {
            // Most nodes are maps, so a valid one skips the call that checks it.
            'map' => $this->items(is_array($content) ? $content : TypeCheck::like($content, [], 'a map')),
            'pairs' => $this->pairs(TypeCheck::like($content, [[], []], 'pairs')),
            'float' => self::float(TypeCheck::like($content, '', 'a float')),
            'floats' => self::floats(self::bytes($content)),
            'bytes' => self::bytes($content),
            'dtype' => DType::tryFrom(TypeCheck::like($content, '', 'a dtype')) ?? throw new ArgumentException(
                'a dtype is unknown',
            ),
            'tensor' => ($this->tensor)(TypeCheck::like($content, '', "a tensor's name")),
            'object' => ($this->object)(TypeCheck::like($content, 0, "an object's number")),
            default => throw new ArgumentException("'{$tag}' is not a kind of value"),
        };
    }

    /**
     * @param array<array-key, mixed> $items
     * @return array<array-key, mixed>
     */
    private function items(array $items): array
    {
        $isReserved = count($items) <= self::FEW_ITEMS;
        /** @var mixed $item */
        foreach ($items as $key => $item) {
            // A flat array, such as a vocabulary, is never written to, and so is not copied.
            if (is_array($item)) {
                if (!$isReserved) {
                    Memory::expect(160 * count($items));
                    $isReserved = true;
                }
                $items[$key] = $this->decode($item);
            }
        }
        return $items;
    }

    /**
     * @param array{array<array-key, mixed>, array<array-key, mixed>} $pairs
     * @return array<array-key, mixed>
     */
    private function pairs(array $pairs): array
    {
        /** @var list<array-key> $keys once they are checked */
        $keys = TypeCheck::like($this->decode($pairs[0]), [], 'keys');
        $values = TypeCheck::like($this->decode($pairs[1]), [], 'values');
        $areKeys = count(array_filter($keys, is_int(...))) + count(array_filter($keys, is_string(...)));
        return $areKeys === count($keys) && $areKeys === count($values)
            ? array_combine($keys, $values)
            : throw new ArgumentException('pairs must have an int or a string as the key of each value');
    }

    private static function float(string $text): float
    {
        return (
            ['INF' => INF, '-INF' => -INF, 'NAN' => NAN][$text]
            ?? (is_numeric($text) ? (float) $text : throw new ArgumentException("'{$text}' is not a float"))
        );
    }

    /** @return list<mixed> */
    private static function floats(string $bytes): array
    {
        // unpack() numbers them from 1, so they are held twice.
        Memory::expect(strlen($bytes) * 12);
        $floats = (strlen($bytes) % 8) === 0 ? unpack('e*', $bytes) : false;
        return $floats === false ? throw new ArgumentException('a list of floats is cut short') : array_values($floats);
    }

    private static function bytes(mixed $content): string
    {
        $bytes = base64_decode(TypeCheck::like($content, '', 'bytes'), true);
        return $bytes === false ? throw new ArgumentException('some bytes are not in base64') : $bytes;
    }
}
