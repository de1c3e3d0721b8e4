<?php

declare(strict_types=1);

namespace Talario\Internal\Distributions;

use Talario\Tensor;

/**
 * Where a parameter or a value must lie. Each case's value says so in an error. NaN is in none.
 *
 * @internal
 */
enum Domain: string
{
    case Real = 'a number';
    case Positive = 'above 0';
    case NonNegative = '0 or more';
    case UnitInterval = 'from 0 to 1';
    case Boolean = '0 or 1';
    case Simplex = '0 or more, and add up to 1 along the last dimension';

    /** float32's sums of many probabilities are this far off. */
    private const ROUNDING = 1e-5;

    public function holds(Tensor $values): Tensor
    {
        return match ($this) {
            self::Real => $values->eq($values),
            self::Positive => $values->gt(0),
            self::NonNegative => $values->ge(0),
            self::UnitInterval => $values->ge(0)->logicalAnd($values->le(1)),
            self::Boolean => $values->eq(0)->logicalOr($values->eq(1)),
            self::Simplex => $values->ge(0)->logicalAnd($values->sum(-1, keepdim: true)->sub(
                1,
            )->abs()->lt(self::ROUNDING)),
        };
    }
}
