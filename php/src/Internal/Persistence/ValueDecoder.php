<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;

use function array_is_list;
use function count;
use function is_array;

/**
 * Reads what `ValueEncoder` wrote.
 *
 * @internal
 */
final class ValueDecoder
{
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
            'map' => $this->items(Check::like($content, [], 'a map')),
            'pairs' => $this->pairs(Check::like($content, [[], []], 'pairs')),
            'float' => self::float(Check::like($content, '', 'a float')),
            'floats' => self::floats(self::bytes($content)),
            'bytes' => self::bytes($content),
            'dtype' => DType::tryFrom(Check::like($content, '', 'a dtype')) ?? throw new ArgumentException(
                'a dtype is unknown',
            ),
            'tensor' => ($this->tensor)(Check::like($content, '', "a tensor's name")),
            'object' => ($this->object)(Check::like($content, 0, "an object's number")),
            default => throw new ArgumentException("'{$tag}' is not a kind of value"),
        };
    }

    /**
     * @param array<array-key, mixed> $items
     * @return array<array-key, mixed>
     */
    private function items(array $items): array
    {
        // A flat array, such as a vocabulary, needs no decoding, and so is not copied.
        if (count($items, COUNT_RECURSIVE) !== count($items)) {
            Memory::expect(160 * count($items));
            /** @var mixed $item */
            foreach ($items as $key => $item) {
                $items[$key] = is_array($item) ? $this->decode($item) : $item;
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
        $keys = Check::like($this->decode($pairs[0]), [], 'keys');
        $values = Check::like($this->decode($pairs[1]), [], 'values');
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
        $bytes = base64_decode(Check::like($content, '', 'bytes'), true);
        return $bytes === false ? throw new ArgumentException('some bytes are not in base64') : $bytes;
    }
}
