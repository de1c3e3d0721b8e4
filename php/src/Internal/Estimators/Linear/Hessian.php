<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Tensor;

/**
 * The logistic loss's Hessian, factored for use as a preconditioner. Unlike its diagonal, it accounts for correlated
 * columns, such as neighbouring pixels. If it is large, only each class's diagonal block is kept (block Jacobi).
 *
 * @internal
 */
final class Hessian
{
    /**
     * The whole matrix takes a product for each pair of classes, and factoring it is cubic in the number of weights.
     */
    private const MAX_WHOLE_CLASSES = 32;
    private const MAX_WHOLE_WEIGHTS = 2048;

    /** This share of the diagonal is added to it, so that a block stays positive definite in float32. */
    private const DAMPING = 1e-4;

    /** Of shape [blocks, 1, size]: the factors that give each block a diagonal of ones. */
    private readonly Tensor $scales;

    /** The inverses of the scaled blocks' Cholesky factors. */
    private readonly Tensor $factors;

    /**
     * @param Tensor $rows of shape [rows, size], each times the root of its weight in the loss
     * @param Tensor $probabilities of shape [rows, classes]
     * @param Tensor $penalties of shape [size, 1]: the penalty's second derivatives
     */
    public function __construct(Tensor $rows, Tensor $probabilities, Tensor $penalties)
    {
        // Products of smaller probabilities would be subnormal numbers, which are slow.
        [$probabilities, $classes] = [$probabilities->clampMin(1e-9), $probabilities->size(1)];
        $blocks =
            $classes <= self::MAX_WHOLE_CLASSES && ($classes * count($penalties)) <= self::MAX_WHOLE_WEIGHTS
                ? self::whole($rows, $probabilities->unbind(1))
                : self::byClass($rows, $probabilities);
        // The blocks are large, so they are changed in place.
        $diagonals = $blocks->diagonal(0, 1, 2)->unsqueeze(1);
        $diagonals->add_($penalties->t()->repeat([$classes, 1])->reshape($diagonals->shape()));
        $this->scales = $diagonals->rsqrt()->where($diagonals->gt(0), 0);
        $blocks->mul_($this->scales->mul($this->scales->transpose(1, 2)));
        $diagonals->add_(self::DAMPING);
        $this->factors = self::inverseFactors($blocks);
    }

    /**
     * Multiplies gradients by the inverse. Reading the factors is most of the cost, so several take as long as one.
     *
     * @param Tensor ...$gradients each of shape [size, classes]
     * @return list<Tensor>
     */
    public function solve(Tensor ...$gradients): array
    {
        $byBlock = fn(Tensor $gradient): Tensor => self::centred($gradient)->t()->reshape($this->scales->shape());
        $rows = Tensor::cat(array_map($byBlock, array_values($gradients)), 1)->mul($this->scales);
        $solved = $rows->matmul($this->factors->transpose(1, 2))->matmul($this->factors)->mul($this->scales);
        $asGradient = static fn(Tensor $row): Tensor => self::centred($row->reshape([$gradients[0]->size(1), -1])->t());
        return array_map($asGradient, $solved->unbind(1));
    }

    /**
     * The whole matrix, as one block. Each pair of classes adds a term to both of their diagonal blocks, and subtracts
     * it from their two off-diagonal blocks.
     *
     * @param list<Tensor> $probabilities of each class
     */
    private static function whole(Tensor $rows, array $probabilities): Tensor
    {
        $zeros = Tensor::zeros([$rows->size(1), $rows->size(1)]);
        $grid = array_fill(0, count($probabilities), array_fill(0, count($probabilities), $zeros));
        foreach ($probabilities as $one => $ofOne) {
            foreach (array_slice($probabilities, 0, $one) as $other => $ofOther) {
                $term = self::gram($rows, $ofOne->mul($ofOther));
                [$grid[$one][$other], $grid[$other][$one]] = [$term->neg(), $term->neg()];
                $grid[$one][$one] = $grid[$one][$one]->add($term);
                $grid[$other][$other] = $grid[$other][$other]->add($term);
            }
        }
        return Tensor::cat(array_map(static fn(array $row): Tensor => Tensor::cat($row, 1), $grid))->unsqueeze(0);
    }

    private static function byClass(Tensor $rows, Tensor $probabilities): Tensor
    {
        // 1 - p would round to 0 on a confident row. The sum of the other probabilities does not.
        $others = $probabilities->matmul(Tensor::eye($probabilities->size(1))->neg()->add(1));
        $block = static fn(Tensor $weights): Tensor => self::gram($rows, $weights);
        return Tensor::stack(array_map($block, $probabilities->mul($others)->unbind(1)));
    }

    /** The weighted Gram matrix. Most rows are classified confidently and weigh next to nothing, so they are left out. */
    private static function gram(Tensor $rows, Tensor $weights): Tensor
    {
        $kept = $weights->ge($weights->mean()->div(100))->nonzero()->flatten();
        $weighted = $rows->indexSelect(0, $kept)->mul($weights->indexSelect(0, $kept)->sqrt()->unsqueeze(1));
        return $weighted->t()->matmul($weighted);
    }

    /** Adding the same weights to every class changes no probability, so the optimum's weights add up to 0. */
    private static function centred(Tensor $weights): Tensor
    {
        return $weights->sub($weights->mean(1, keepdim: true));
    }

    /** Recurses on the top left quarter and its Schur complement, so that nearly all the work is matrix products. */
    private static function inverseFactors(Tensor $blocks): Tensor
    {
        $half = intdiv($blocks->size(1), 2);
        if ($half === 0) {
            return $blocks->clampMin(self::DAMPING)->rsqrt();
        }
        $top = self::inverseFactors($blocks[":, :{$half}, :{$half}"]);
        $link = $blocks[":, {$half}:, :{$half}"]->matmul($top->transpose(1, 2));
        $bottom = self::inverseFactors($blocks[":, {$half}:, {$half}:"]->sub($link->matmul($link->transpose(1, 2))));
        return Tensor::cat([
            Tensor::cat([$top, Tensor::zerosLike($link->transpose(1, 2))], 2),
            Tensor::cat([$bottom->matmul($link)->matmul($top)->neg(), $bottom], 2),
        ], 1);
    }
}
