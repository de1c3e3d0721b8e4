<?php

declare(strict_types=1);

namespace Talario\Internal\Distributions;

use Talario\Distributions\Beta;
use Talario\Distributions\Distribution;
use Talario\Distributions\Exponential;
use Talario\Distributions\Gamma;
use Talario\Distributions\Laplace;
use Talario\Distributions\LogNormal;
use Talario\Distributions\Normal;
use Talario\Distributions\Uniform;
use Talario\Tensor;

/**
 * KL(p ‖ q) for two different families: the cross-entropy, which is the mean of -log q under p, less p's entropy.
 *
 * @internal
 */
final class MixedDivergence
{
    private const POSITIVE = [Beta::class, Exponential::class, Gamma::class, LogNormal::class];

    /** Null if the pair has no formula here. */
    public static function of(Distribution $p, Distribution $q): ?Tensor
    {
        $isPositive = in_array($p::class, self::POSITIVE, strict: true);
        $crossEntropy = match (true) {
            $q instanceof Normal && ($isPositive || $p instanceof Laplace || $p instanceof Uniform) => self::ofNormal(
                $p,
                $q,
            ),
            // Its log-density is linear.
            $q instanceof Exponential && $isPositive => $q->rate->mul($p->mean())->sub($q->rate->log()),
            $q instanceof Laplace && $p instanceof Normal => self::ofLaplace($p, $q),
            $q instanceof Uniform && $p instanceof Beta => $q->entropy()->where(
                $q->low->le(0)->logicalAnd($q->high->ge(1)),
                INF,
            ),
            default => null,
        };
        return $crossEntropy?->sub($p->entropy());
    }

    private static function ofNormal(Distribution $p, Normal $q): Tensor
    {
        $meanSquare = $p->mean()->sub($q->loc)->square()->add($p->variance());
        return $meanSquare->div($q->variance())->sub(1)->mul(0.5)->add($q->entropy());
    }

    private static function ofLaplace(Normal $p, Laplace $q): Tensor
    {
        $offset = $p->loc->sub($q->loc);
        $z = $offset->div($p->scale)->mul(M_SQRT1_2);
        // The mean of a folded normal distribution.
        $distance = $z
            ->square()
            ->neg()
            ->exp()
            ->mul($p->scale)
            ->mul(sqrt(2 / M_PI))
            ->add($offset->mul($z->erf()));
        return $distance->div($q->scale)->add($q->scale->mul(2)->log());
    }
}
