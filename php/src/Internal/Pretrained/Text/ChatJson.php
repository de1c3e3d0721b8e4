<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use JsonException;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Memory;

/**
 * The JSON of messages, tools and schemas, in which an empty object must not become a list.
 *
 * @internal
 */
final class ChatJson
{
    private const FLAGS = JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION;

    public static function encode(mixed $value, string $subject): string
    {
        $json = json_encode($value, self::FLAGS);
        return $json === false
            ? throw new ArgumentException("{$subject} cannot be used: " . json_last_error_msg())
            : $json;
    }

    public static function decode(string $json, string $subject, bool $asArrays = false): mixed
    {
        Memory::expectJson($json, $subject);
        try {
            $json = str_starts_with($json, "\u{FEFF}") ? substr($json, 3) : $json;
            return json_decode($json, $asArrays, flags: JSON_THROW_ON_ERROR);
        } catch (JsonException $error) {
            throw new ArgumentException("{$subject} cannot be read as JSON: {$error->getMessage()}");
        }
    }

    /** @return array<array-key, mixed> those of a list or an object; none for null; and any other value as the only one */
    public static function members(mixed $value): array
    {
        // @mago-expect analysis:invalid-type-cast
        return (array) $value;
    }

    /** A value with only arrays, `stdClass` and scalars in it. Collections and enums become what they serialize to. */
    public static function plain(mixed $value, string $subject): mixed
    {
        return self::decode(self::encode($value, $subject), $subject);
    }
}
