<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** Every number from `low` to below `high` is as likely. */
final class Uniform extends Distribution
{
    public readonly Tensor $low;
    public readonly Tensor $high;

    /**
     * @param Tensor|float|array<mixed> $low
     * @param Tensor|float|array<mixed> $high
     */
    public function __construct(Tensor|float|array $low, Tensor|float|array $high, ?bool $validateArgs = null)
    {
        [$this->low, $this->high] = Operands::broadcast('Uniform', $low, $high);
        parent::__construct($this->low->shape(), [], $validateArgs);
        $this->validate('low', $this->low, Domain::Real);
        $this->validate('high', $this->high, ['above low', $this->low->lt(...)]);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        $noise = Tensor::rand($this->extendedShape($sampleShape), device: $this->low->device());
        $point = $this->low->add($noise->mul($this->width()));
        // Rounding can reach the upper end, which has no density.
        return $point->where($point->lt($this->high), $this->low);
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        $point = $this->within($value);
        return $this->entropy()->neg()->where($point->ge($this->low)->logicalAnd($point->lt($this->high)), -INF);
    }

    #[Override]
    public function cdf(Tensor|float|array $value): Tensor
    {
        return $this->within($value)->sub($this->low)->div($this->width())->clamp(0, 1);
    }

    #[Override]
    public function icdf(Tensor|float|array $value): Tensor
    {
        return $this->value($value, $this->low, Domain::UnitInterval)->mul($this->width())->add($this->low);
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->width()->log();
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->low->add($this->high)->mul(0.5);
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->width()->square()->div(12);
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $isCovered = $other->low->le($this->low)->logicalAnd($other->high->ge($this->high));
        return $other->width()->div($this->width())->log()->where($isCovered, INF);
    }

    private function width(): Tensor
    {
        return $this->high->sub($this->low);
    }

    /** @param Tensor|float|array<mixed> $value */
    private function within(Tensor|float|array $value): Tensor
    {
        $holds = fn(Tensor $point): Tensor => $point->ge($this->low)->logicalAnd($point->le($this->high));
        return $this->value($value, $this->low, ['from low to high', $holds]);
    }
}
