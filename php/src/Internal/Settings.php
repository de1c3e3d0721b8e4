<?php

declare(strict_types=1);

namespace Talario\Internal;

use Talario\Exception\ArgumentException;

/**
 * Checks of constructor arguments, so that a mistake is reported where it was made.
 *
 * @internal
 */
final class Settings
{
    /** @param array<string, int|float> $settings */
    public static function atLeast(string $owner, int $least, array $settings): void
    {
        foreach ($settings as $name => $value) {
            if (!is_finite($value) || $value < $least) {
                $shown = var_export($value, true);
                throw new ArgumentException("{$owner}: {$name} must be {$least} or more and finite, not {$shown}");
            }
        }
    }
}
