<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\Internal\Native;
use Talario\NN\Functional;
use Talario\Tensor;

/** @internal */
abstract class BatchNorm extends RunningNorm
{
    public function forward(Tensor $input): Tensor
    {
        $this->checkShape($input);
        [$mean, $var, $count] = [$this->runningMean, $this->runningVar, $this->numBatchesTracked];
        $normalize = fn(?Tensor $mean, ?Tensor $var, bool $training, float $momentum): Tensor => Functional::batchNorm(
            $input,
            $mean,
            $var,
            $this->weight,
            $this->bias,
            $training,
            $momentum,
            $this->eps,
        );
        if ($mean === null || $var === null || $count === null || !$this->training()) {
            return $normalize($mean, $var, $mean === null, 0.0);
        }
        // A checkpoint's first run has counted this batch.
        if (Native::isRecomputing()) {
            return $normalize(null, null, true, 0.0);
        }
        if ($this->momentum !== null) {
            $output = $normalize($mean, $var, true, $this->momentum);
            $count->add_(1);
            return $output;
        }
        // The batch's share is 1 / count, which stays on the device: reading it would wait for the GPU.
        [$batchMean, $batchVar] = [Tensor::zerosLike($mean), Tensor::zerosLike($var)];
        $output = $normalize($batchMean, $batchVar, true, 1.0);
        $count->add_(1);
        $mean->add_($batchMean->sub($mean)->div($count));
        $var->add_($batchVar->sub($var)->div($count));
        return $output;
    }
}
