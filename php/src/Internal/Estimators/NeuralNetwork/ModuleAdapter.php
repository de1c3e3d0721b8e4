<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Talario\Exception\ShapeException;
use Talario\Internal\Estimators\Base\DenseMatrix;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Functional;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Gives a user's module a batch as a tensor, and brings what it returns into the shape [rows, outputs].
 *
 * @internal
 */
final class ModuleAdapter extends Module
{
    /** @param bool $takesIndices whether it was fitted on int64 samples, so that later rows are converted to those */
    public function __construct(
        public readonly Module $module,
        private readonly int $outputs,
        public readonly bool $takesIndices,
    ) {}

    public function forward(Matrix $rows): Tensor
    {
        $samples = $rows instanceof DenseMatrix ? $rows->samples : $rows->dense();
        $outputs = TypeCheck::like(
            ($this->module)($this->takesIndices ? $samples->long() : $samples),
            $samples,
            "the module's output",
        );
        $wanted = [count($rows), $this->outputs];
        $isSingle = in_array($outputs->shape(), [[count($rows)], [count($rows), 1]], strict: true);
        return match (true) {
            $outputs->shape() === $wanted => $outputs,
            $isSingle && $this->outputs === 1 => $outputs->reshape($wanted),
            // A single logit is the second class's, against 0 for the first.
            $isSingle && $this->outputs === 2 => Functional::pad($outputs->reshape([-1, 1]), [1, 0]),
            default => throw new ShapeException(sprintf(
                "the module's output must have shape %s, with a column for each class or one for regression, not %s",
                Show::value($wanted),
                Show::value($outputs->shape()),
            )),
        };
    }
}
