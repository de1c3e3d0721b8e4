<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Talario\Engine;
use Talario\Internal\Estimators\Base\DenseMatrix;
use Talario\Internal\Estimators\Base\SparseMatrix;
use Talario\NN\Functional;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * A fully connected layer that also takes sparse input. Its weight is the transpose of `Linear`'s, with a row for each
 * input, so a sparse batch has a gradient for only the rows of the features that occur in it.
 *
 * @internal
 */
final class SparseLinear extends Module
{
    public function __construct(
        public readonly Tensor $weight,
        public readonly Tensor $bias,
    ) {}

    public function forward(Tensor|DenseMatrix|SparseMatrix $input): Tensor
    {
        if (!$input instanceof SparseMatrix) {
            return ($input instanceof Tensor ? $input : $input->samples)->matmul($this->weight)->add($this->bias);
        }
        if (!Engine::isGradEnabled()) {
            return $input->times($this->weight)->add($this->bias);
        }
        [$compact, $features] = $input->compacted();
        return $compact->times(Functional::embedding($features, $this->weight, sparse: true))->add($this->bias);
    }
}
