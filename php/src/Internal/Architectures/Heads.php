<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Exception\FileException;
use Talario\Tensor;

/**
 * Moves between a token's features and the heads of attention that share them.
 *
 * @internal
 */
final class Heads
{
    /** From [batch, tokens, heads * width] to [batch, heads, tokens, width]. */
    public static function split(Tensor $features, int $heads): Tensor
    {
        return $features->unflatten(2, [$heads, -1])->transpose(1, 2);
    }

    public static function join(Tensor $heads): Tensor
    {
        return $heads->transpose(1, 2)->flatten(2);
    }

    public static function expectEven(int $whole, int $heads): int
    {
        return ($whole % $heads) === 0
            ? $heads
            : throw new FileException("{$whole} cannot be shared by {$heads} heads");
    }
}
