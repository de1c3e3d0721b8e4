<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Override;
use Talario\DType;
use Talario\Exception\ShapeException;
use Talario\Internal\Modules\Key;
use Talario\Internal\Modules\Weights;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\NN\Buffer;
use Talario\Tensor;

/**
 * A normalisation of channels that can keep running statistics.
 *
 * @internal
 */
abstract class RunningNorm extends Normalization
{
    /** @var array<int, string> The shapes that it takes, by their number of dimensions. */
    protected const SHAPES = [];

    #[Buffer, Key('running_mean')]
    public ?Tensor $runningMean = null;

    #[Buffer, Key('running_var')]
    public ?Tensor $runningVar = null;

    /** Optional, as in PyTorch, since many published weights lack it. */
    #[Buffer, Key('num_batches_tracked', optional: true)]
    public ?Tensor $numBatchesTracked = null;

    /** @param ?float $momentum the newest batch's share in the running statistics, or null for their plain mean */
    public function __construct(
        public readonly int $numFeatures,
        public float $eps = 1e-5,
        public ?float $momentum = 0.1,
        public readonly bool $affine = true,
        public readonly bool $trackRunningStats = true,
        ?string $device = null,
        bool $bias = true,
    ) {
        Check::atLeast(Show::className($this), 0, [
            'numFeatures' => $numFeatures,
            'eps' => $eps,
            'momentum' => $momentum ?? 0,
        ]);
        if ($trackRunningStats) {
            $this->runningMean = Weights::buffer([$numFeatures], $device);
            $this->runningVar = Weights::buffer([$numFeatures], $device)->fill_(1);
            $this->numBatchesTracked = Tensor::zeros([], DType::Int64, $device);
        }
        $this->createAffine([$numFeatures], $affine, $bias, $device);
    }

    public function resetRunningStats(): void
    {
        Weights::fill(0, $this->runningMean, $this->numBatchesTracked);
        Weights::fill(1, $this->runningVar);
    }

    #[Override]
    public function resetParameters(): void
    {
        $this->resetRunningStats();
        parent::resetParameters();
    }

    protected function checkShape(Tensor $input): void
    {
        if (!array_key_exists($input->dim(), static::SHAPES)) {
            throw new ShapeException(sprintf(
                '%s: the input must have shape %s, not %s',
                Show::className($this),
                implode(' or ', static::SHAPES),
                Show::value($input->shape()),
            ));
        }
    }
}
