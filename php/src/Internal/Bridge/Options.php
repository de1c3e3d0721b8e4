<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;

/**
 * Reads the options of a call, or an entry of a configuration. One that is unknown is refused by name.
 *
 * @internal
 */
final class Options
{
    /**
     * @param array<array-key, mixed> $given
     * @param array<string, mixed> $examples for each option, a value of its type, or null for any
     * @return array<string, mixed> those that are not null
     */
    public static function read(array $given, array $examples, string $subject): array
    {
        $options = [];
        foreach (array_keys($given) as $key) {
            if (!array_key_exists($key, $examples)) {
                $known = $examples === [] ? 'none' : "only '" . implode("', '", array_keys($examples)) . "'";
                throw new ArgumentException("{$subject} has '{$key}', and takes {$known}");
            }
            if ($given[$key] !== null) {
                $options[(string) $key] = TypeCheck::like($given[$key], $examples[$key], "'{$key}' of {$subject}");
            }
        }
        return $options;
    }

    /**
     * The same for settings that are all strings. An empty one is not set, as in a .env file.
     *
     * @param array<array-key, mixed> $entry
     * @param list<string> $keys
     * @return array<string, string>
     */
    public static function strings(array $entry, array $keys, string $subject): array
    {
        /** @var array<string, string> */
        return array_diff(self::read($entry, array_fill_keys($keys, ''), $subject), ['']);
    }
}
