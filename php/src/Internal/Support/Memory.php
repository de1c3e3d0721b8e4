<?php

declare(strict_types=1);

namespace Talario\Internal\Support;

use JsonException;
use Talario\Exception\ArgumentException;
use Talario\Exception\MemoryException;

/**
 * Refuses work that would pass `memory_limit`, since that is a fatal error.
 *
 * @internal
 */
final class Memory
{
    /** PHP takes memory in chunks of 2 MiB, and the exception needs some too. */
    private const HEADROOM = 4 << 20;

    public static function expect(int $bytes, string $subject = 'it'): void
    {
        $limit = ini_parse_quantity((string) ini_get('memory_limit'));
        if ($limit > 0 && $bytes > ($limit - memory_get_usage() - self::HEADROOM)) {
            throw new MemoryException(
                "{$subject} needs up to {$bytes} more bytes of PHP's memory, and memory_limit is {$limit}",
            );
        }
    }

    /** Allows for the arrays that parsing makes, and for what is then built from them. */
    public static function expectJson(string $json, string $subject = 'it'): void
    {
        $arrays = substr_count($json, '[') + substr_count($json, '{');
        self::expect((5 * strlen($json)) + (1024 * $arrays) + (160 * substr_count($json, ',')), $subject);
    }

    public static function parseJson(string $json, string $subject): mixed
    {
        self::expectJson($json);
        try {
            return json_decode($json, true, flags: JSON_THROW_ON_ERROR);
        } catch (JsonException $error) {
            throw new ArgumentException("{$subject} is not JSON in plain UTF-8: {$error->getMessage()}");
        }
    }
}
