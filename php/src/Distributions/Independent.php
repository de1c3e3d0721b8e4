<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** Takes the last dimensions of another distribution's batch as one event, as in a diagonal Gaussian. */
final class Independent extends Distribution
{
    public function __construct(
        public readonly Distribution $baseDist,
        public readonly int $reinterpretedBatchNdims,
    ) {
        $batch = $baseDist->batchShape();
        Check::between('Independent', 0, count($batch), ['reinterpretedBatchNdims' => $reinterpretedBatchNdims]);
        $kept = count($batch) - $reinterpretedBatchNdims;
        parent::__construct(array_slice($batch, 0, $kept), [...array_slice($batch, $kept), ...$baseDist->eventShape()]);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return $this->baseDist->hasRsample();
    }

    #[Override]
    public function sample(array $sampleShape = []): Tensor
    {
        return $this->baseDist->sample($sampleShape);
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        return $this->baseDist->rsample($sampleShape);
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        return $this->total($this->baseDist->logProb($value));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->total($this->baseDist->entropy());
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->baseDist->mean();
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->baseDist->variance();
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $this->expectEvent($other->eventShape());
        return $this->total($this->baseDist->klDivergence($other->baseDist));
    }

    private function total(Tensor $each): Tensor
    {
        return $this->reinterpretedBatchNdims === 0 ? $each : $each->flatten(-$this->reinterpretedBatchNdims)->sum(-1);
    }
}
