<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\NN\Functional;
use Talario\Tensor;

/** @internal */
abstract class InstanceNorm extends RunningNorm
{
    /** @param ?float $momentum the newest batch's share in the running statistics. As in PyTorch, null is 0 */
    public function __construct(
        int $numFeatures,
        float $eps = 1e-5,
        ?float $momentum = 0.1,
        bool $affine = false,
        bool $trackRunningStats = false,
        ?string $device = null,
        bool $bias = true,
    ) {
        parent::__construct($numFeatures, $eps, $momentum, $affine, $trackRunningStats, $device, $bias);
    }

    public function forward(Tensor $input): Tensor
    {
        $this->checkShape($input);
        $isSingle = $input->dim() === array_key_first(static::SHAPES);
        $output = Functional::instanceNorm(
            $isSingle ? $input->unsqueeze(0) : $input,
            $this->runningMean,
            $this->runningVar,
            $this->weight,
            $this->bias,
            $this->training() || !$this->trackRunningStats,
            $this->momentum ?? 0.0,
            $this->eps,
        );
        return $isSingle ? $output->squeeze(0) : $output;
    }
}
