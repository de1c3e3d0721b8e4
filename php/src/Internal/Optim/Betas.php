<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\Exception\ArgumentException;

/**
 * The decays of Adam's two running averages.
 *
 * @internal
 */
final class Betas
{
    /** @param array<array-key, mixed> $betas */
    public static function check(string $owner, array $betas): void
    {
        $isBeta = static fn(mixed $beta): bool => (is_float($beta) || is_int($beta)) && $beta >= 0 && $beta < 1;
        if (array_map($isBeta, $betas) !== [true, true]) {
            $shown = (string) json_encode($betas, JSON_PARTIAL_OUTPUT_ON_ERROR);
            throw new ArgumentException("{$owner}: betas must be two numbers from 0 to below 1, not {$shown}");
        }
    }
}
