<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\Exception\ArgumentException;
use Talario\Internal\Persistence\ValueDecoder;
use Talario\Internal\Persistence\ValueEncoder;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;

/**
 * A document's metadata: its stored form, and the terms that filters find it by.
 *
 * @internal
 */
final class Metadata
{
    /** @param array<array-key, mixed> $metadata */
    public static function encode(array $metadata, string $subject): string
    {
        $refuse = static function (mixed $value, string $path) use ($subject): never {
            $type = get_debug_type($value);
            throw new ArgumentException(
                "the metadata of {$subject} has a {$type} at '{$path}'; it takes only nulls, booleans, numbers, strings and arrays",
            );
        };
        $flags = JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES;
        return json_encode((new ValueEncoder($refuse))->encode($metadata, ''), $flags);
    }

    /** @return array<array-key, mixed> */
    public static function decode(string $json): array
    {
        $refuse = static fn(int|string $_name): never => throw new ArgumentException('the metadata is damaged');
        $decoder = new ValueDecoder($refuse, $refuse);
        return TypeCheck::like($decoder->decode(Memory::parseJson($json, 'the metadata')), [], 'the metadata');
    }

    /**
     * A term is a key with one plain value. A list has one for each of its items, so that it can hold tags.
     *
     * @param array<array-key, mixed> $metadata
     * @return list<string>
     */
    public static function terms(array $metadata): array
    {
        $terms = [];
        /** @var mixed $value */
        foreach ($metadata as $key => $value) {
            $items = is_array($value) && array_is_list($value) ? $value : [$value];
            /** @var array<bool|int|float|string|null> $plain */
            $plain = array_filter($items, self::isPlain(...));
            foreach ($plain as $item) {
                $terms[] = self::term($key, $item);
            }
        }
        return $terms;
    }

    public static function isPlain(mixed $value): bool
    {
        return $value === null || is_scalar($value);
    }

    /** A term as 64 bits, which a tensor can hold. */
    public static function hash(string $term): int
    {
        return (int) unpack('J', hash('xxh3', $term, true))[1];
    }

    private static function term(int|string $key, bool|int|float|string|null $value): string
    {
        $isWhole = is_float($value) && abs($value) < PHP_INT_MAX && floor($value) === $value;
        // 2.0 is found by 2. Other floats go by their bits, as their text depends on php.ini.
        $value = $isWhole ? (int) $value : $value;
        return serialize($key) . (is_float($value) ? 'd' . pack('e', $value) : serialize($value));
    }
}
