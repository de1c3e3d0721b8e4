<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** The Gaussian distribution, with mean `loc` and standard deviation `scale`. */
final class Normal extends Distribution
{
    public readonly Tensor $loc;
    public readonly Tensor $scale;

    /**
     * @param Tensor|float|array<mixed> $loc
     * @param Tensor|float|array<mixed> $scale
     */
    public function __construct(Tensor|float|array $loc, Tensor|float|array $scale, ?bool $validateArgs = null)
    {
        [$this->loc, $this->scale] = Operands::broadcast('Normal', $loc, $scale);
        parent::__construct($this->loc->shape(), [], $validateArgs);
        $this->validate('loc', $this->loc, Domain::Real);
        $this->validate('scale', $this->scale, Domain::Positive);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        $noise = Tensor::randn($this->extendedShape($sampleShape), device: $this->loc->device());
        return $this->loc->add($noise->mul($this->scale));
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        return $this
            ->standardized($value)
            ->square()
            ->mul(-0.5)
            ->sub($this->scale->log())
            ->sub(log(2 * M_PI) / 2);
    }

    #[Override]
    public function cdf(Tensor|float|array $value): Tensor
    {
        // 1 + erf would round the lower tail to 0.
        return $this->standardized($value)->mul(-M_SQRT1_2)->erfc()->mul(0.5);
    }

    #[Override]
    public function icdf(Tensor|float|array $value): Tensor
    {
        $chance = $this->value($value, $this->loc, Domain::UnitInterval);
        return $this->loc->add($this->scale->mul($chance->mul(2)->sub(1)->erfinv())->mul(M_SQRT2));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->scale->log()->add((1 + log(2 * M_PI)) / 2);
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->loc;
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->scale->square();
    }

    #[Override]
    public function stddev(): Tensor
    {
        return $this->scale;
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $ratio = $this->scale->div($other->scale);
        $distance = $this->loc->sub($other->loc)->div($other->scale);
        return $ratio->square()->add($distance->square())->sub(1)->mul(0.5)->sub($ratio->log());
    }

    /** @param Tensor|float|array<mixed> $value */
    private function standardized(Tensor|float|array $value): Tensor
    {
        return $this->value($value, $this->loc, Domain::Real)->sub($this->loc)->div($this->scale);
    }
}
