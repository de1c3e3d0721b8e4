<?php

declare(strict_types=1);

namespace Talario\Api;

/** Compares two lines of the listing for one method. */
final class MethodChange
{
    /** A method that nobody can override may take more, and return less. */
    public static function isCompatible(string $old, string $new): bool
    {
        [$before, $now] = [[], []];
        $form = '/\((?<parameters>.*)\): (?<result>\S+)(?<modifiers>( static| protected)*)/';
        if (
            str_ends_with($old, ' open')
            || preg_match($form, $old, $before) !== 1
            || preg_match($form, $new, $now) !== 1
        ) {
            return false;
        }
        $split = static fn(string $parameters): array => $parameters === '' ? [] : explode(', ', $parameters);
        return (
            $before['modifiers'] === $now['modifiers']
            && ($before['result'] === 'void' || self::covers($before['result'], $now['result']))
            && !in_array(
                false,
                array_map(self::accepts(...), $split($before['parameters']), $split($now['parameters'])),
                true,
            )
        );
    }

    private static function accepts(?string $old, ?string $new): bool
    {
        if ($old === null || $new === null) {
            return $new !== null && (str_contains($new, ' = ') || str_contains($new, '...'));
        }
        [$before, $now] = [explode(' ', $old), explode(' ', $new)];
        // The name stays, for named arguments, and so does a default.
        return (
            self::covers($now[0], $before[0])
            && array_slice($before, 1) === array_slice($now, 1, count($before) - 1)
        );
    }

    private static function covers(string $wide, string $narrow): bool
    {
        return $wide === 'mixed' || array_diff(explode('|', $narrow), explode('|', $wide)) === [];
    }
}
