<?php

declare(strict_types=1);

namespace Talario\Internal\Distributions;

use Talario\Exception\ArgumentException;
use Talario\Tensor;

/**
 * What the discrete distributions share.
 *
 * @internal
 */
final class Probabilities
{
    /**
     * The one of the two that was given.
     *
     * @param Tensor|float|array<mixed>|null $probs
     * @param Tensor|float|array<mixed>|null $logits
     */
    public static function given(string $owner, Tensor|float|array|null $probs, Tensor|float|array|null $logits): Tensor
    {
        $given = $probs ?? $logits;
        return $given !== null && ($probs === null || $logits === null)
            ? Operands::float($given)
            : throw new ArgumentException("{$owner}: give either probs or logits");
    }

    /** Away from 0 and 1, so that logarithms and their gradients are finite. */
    public static function clamp(Tensor $probs): Tensor
    {
        return $probs->clamp(Operands::EPSILON, 1 - Operands::EPSILON);
    }

    /** Each probability times a logarithm. An impossible outcome adds nothing, to the result or to its gradient. */
    public static function weigh(Tensor $probs, Tensor $logarithms): Tensor
    {
        return $probs->mul($logarithms->where($probs->ne(0), 0));
    }

    /** The terms of a divergence, which are infinite where only the second distribution rules an outcome out. */
    public static function ruleOut(Tensor $terms, Tensor $first, Tensor $second): Tensor
    {
        return $terms->where($first->eq(0)->logicalOr($second->ne(0)), INF);
    }
}
