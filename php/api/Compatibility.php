<?php

declare(strict_types=1);

namespace Talario\Api;

/** Whether a program that was written against one listing still works with another. */
final class Compatibility
{
    /** Defaults that gave wrong results, each with its correction, by method. Such a correction is no break. */
    private const CORRECTED_DEFAULTS = [
        // It merged all but the 100 most frequent categories.
        'Talario\Transformers\OneHotEncoder::__construct' => ['$maxCategories = 100' => '$maxCategories = null'],
        // Almost separable classes were left far from their optimum.
        'Talario\Estimators\LogisticRegression::__construct' => ['$maxIter = 1000' => '$maxIter = 5000'],
    ];

    /** The same for the command line, whose facts are whole lines. */
    private const CORRECTED_COMMANDS = [
        // Its errors were up to half as large again as those of trees. The table now decides.
        'talario train --estimator="linear"' => 'talario train --estimator=null',
        // The table is now one of the kinds of input.
        'talario predict MODEL DATA' => 'talario predict MODEL INPUTS',
    ];

    /**
     * @param list<string> $old
     * @param list<string> $new
     * @return list<string> what breaks it
     */
    public static function breaks(array $old, array $new): array
    {
        $old = array_map(static fn(string $line): string => self::CORRECTED_COMMANDS[$line] ?? $line, $old);
        [$before, $now, $breaks] = [self::bySubject($old), self::bySubject($new), []];
        foreach ($before as $subject => $line) {
            [$current, $line] = [$now[$subject] ?? null, strtr($line, self::CORRECTED_DEFAULTS[$subject] ?? [])];
            if ($current === null) {
                $breaks[] = "removed or changed: {$line}";
            } elseif ($current !== $line && !MethodChange::isCompatible($line, $current)) {
                $breaks[] = "changed: {$line}\n     to: {$current}";
            }
        }
        foreach (array_diff_key($now, $before) as $line) {
            $class = explode('::', $line)[0];
            $isImplemented = array_intersect(["{$class} is an interface", "{$class} can be extended"], $old) !== [];
            $name = strstr((string) strstr($line, '::'), '(', before_needle: true);
            if (
                $isImplemented
                && str_ends_with($line, ' abstract open')
                && !self::isInherited($class, (string) $name, $before)
            ) {
                $breaks[] = "a new method that users' classes lack: {$line}";
            }
        }
        return $breaks;
    }

    /** @param array<string, string> $before */
    private static function isInherited(string $class, string $method, array $before): bool
    {
        $isParent = static fn(string $subject): bool => (
            str_ends_with($subject, $method) && array_key_exists("{$class} is a " . explode('::', $subject)[0], $before)
        );
        return array_filter(array_keys($before), $isParent) !== [];
    }

    /**
     * @param list<string> $lines
     * @return array<string, string> a method by its name, and any other fact by itself
     */
    private static function bySubject(array $lines): array
    {
        return array_combine(array_map(static fn(string $line): string => explode('(', $line)[0], $lines), $lines);
    }
}
