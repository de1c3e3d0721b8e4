<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Talario\Dataset;
use Talario\Internal\Estimators\Base\DenseMatrix;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Estimators\Base\Scaling;
use Talario\Tensor;

/**
 * What logistic regression minimises: the mean cross-entropy, plus an L2 penalty on the coefficients.
 *
 * A point is a matrix of the weights of the standardised columns, with a last row of biases. The optimum is the same as
 * for the columns as they were given, but is reached much sooner.
 *
 * @internal
 */
final class LogisticLoss
{
    private const MAX_HESSIAN_CELLS = 1 << 24;

    /** The penalty's second derivative for each row of a point. */
    public readonly Tensor $penalties;

    private readonly Scaling $scaling;
    private readonly Matrix $samples;

    /** Each column's mean after scaling. Sparse columns cannot be centred, so their means are subtracted on the fly. */
    private readonly Tensor $means;

    /** Each column's variance after scaling, and 1 for the biases. */
    private readonly Tensor $variances;

    /** Of shape [rows, classes]: whether that is the row's class. */
    private readonly Tensor $isLabel;

    /** Of shape [rows, 1], and adding up to 1. */
    private readonly Tensor $rowWeights;

    /** @param float $penalty the factor on half the squared weights, relative to the sum of the rows' losses */
    public function __construct(
        Dataset $data,
        Tensor $labels,
        Tensor $classWeights,
        private readonly float $penalty,
        private readonly bool $hasIntercept,
    ) {
        $this->scaling = Scaling::fit($data, centred: $hasIntercept);
        $this->samples = $this->scaling->apply($data);
        $this->isLabel = $labels->unsqueeze(1)->eq(Tensor::arange(count($classWeights)));
        $weights = $classWeights->indexSelect(0, $labels)->unsqueeze(1);
        $total = (float) $weights->sum()->item();
        $this->rowWeights = $weights->div($total);

        $this->means = $this->samples->transposeTimes($this->rowWeights)->mul((float) $hasIntercept);
        $squares = $this->samples->squared()->transposeTimes($this->rowWeights);
        // The floor is about the rounding error of the difference.
        $variances = $squares->sub($this->means->square())->maximum($squares->mul(1e-4));
        $this->variances = Tensor::cat([$variances, Tensor::from([[(float) $hasIntercept]])]);
        $penalties = $this->scaling
            ->scales
            ->reciprocal()
            ->mul(sqrt($penalty / $total))
            ->square()
            ->clampMax(1e30);
        $this->penalties = Tensor::cat([$penalties, Tensor::zeros([1])])->unsqueeze(1);
    }

    public function origin(): Tensor
    {
        return Tensor::zeros([count($this->variances), $this->isLabel->size(1)]);
    }

    public function logits(Tensor $point): Tensor
    {
        return $this->samples->times($point[':-1'])->add($this->biases($point));
    }

    /** The gradient of the cross-entropy by the logits. */
    public function residuals(Tensor $logits): Tensor
    {
        // For the true class, p - 1 would round to 0 on a confident row. So it is minus the sum of the other classes'
        // p.
        $others = $logits->softmax(1)->maskedFill($this->isLabel, 0);
        return $others->sum(1, keepdim: true)->neg()->where($this->isLabel, $others)->mul($this->rowWeights);
    }

    public function gradient(Tensor $point, Tensor $residuals): Tensor
    {
        $byBiases = $residuals->sum(0, keepdim: true)->mul((float) $this->hasIntercept);
        $byWeights = $this->samples->transposeTimes($residuals)->sub($this->means->mul($byBiases));
        return Tensor::cat([$byWeights, $byBiases])->addcmul($this->penalties, $point);
    }

    /**
     * How much the cross-entropy curves: 1 at the start for two classes, and near 0 once all rows are classified
     * confidently. Without a penalty it counts as 1, since separable rows then have no optimum to get close to.
     */
    public function curvature(Tensor $residuals): float
    {
        return $this->penalty > 0 ? max(1e-20, min(1.0, (float) $residuals->abs()->sum()->item())) : 1.0;
    }

    /** The Jacobi preconditioner: an estimate of the inverse of the Hessian's diagonal, times that curvature. */
    public function preconditioner(float $curvature): Tensor
    {
        $diagonal = $this->variances->add($this->penalties, alpha: 4 / $curvature);
        return $diagonal->reciprocal()->where($diagonal->gt(0), 0);
    }

    /** Null if the samples are sparse, or if even its blocks would be too large. */
    public function hessian(Tensor $logits): ?Hessian
    {
        $cells = $logits->size(1) * (count($this->variances) ** 2);
        if (!$this->samples instanceof DenseMatrix || $cells > self::MAX_HESSIAN_CELLS) {
            return null;
        }
        $ones = Tensor::full([count($logits), 1], (float) $this->hasIntercept);
        $rows = Tensor::cat([$this->samples->dense()->sub($this->means->t()), $ones], 1);
        return new Hessian($rows->mul($this->rowWeights->sqrt()), $logits->softmax(1), $this->penalties);
    }

    public function model(Tensor $point, int $iterations): LogisticModel
    {
        return new LogisticModel($this->scaling, $point[':-1']->clone(), $this->biases($point), $iterations);
    }

    private function biases(Tensor $point): Tensor
    {
        return $point[-1]->sub($point[':-1']->mul($this->means)->sum(0));
    }
}
