<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** The time until an event that comes at a constant `rate`. */
final class Exponential extends Distribution
{
    public readonly Tensor $rate;

    /** @param Tensor|float|array<mixed> $rate */
    public function __construct(Tensor|float|array $rate, ?bool $validateArgs = null)
    {
        $this->rate = Operands::float($rate);
        parent::__construct($this->rate->shape(), [], $validateArgs);
        $this->validate('rate', $this->rate, Domain::Positive);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        return $this->quantile(Tensor::rand($this->extendedShape($sampleShape), device: $this->rate->device()));
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        return $this->rate->log()->sub($this->rate->mul($this->value($value, $this->rate, Domain::NonNegative)));
    }

    #[Override]
    public function cdf(Tensor|float|array $value): Tensor
    {
        return $this->rate
            ->mul($this->value($value, $this->rate, Domain::NonNegative))
            ->neg()
            ->expm1()
            ->neg();
    }

    #[Override]
    public function icdf(Tensor|float|array $value): Tensor
    {
        return $this->quantile($this->value($value, $this->rate, Domain::UnitInterval));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->rate->log()->neg()->add(1);
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->rate->reciprocal();
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->mean()->square();
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if ($other instanceof Gamma) {
            return (new Gamma(1, $this->rate, validateArgs: false))->klDivergence($other);
        }
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $ratio = $other->rate->div($this->rate);
        return $ratio->sub(1)->sub($ratio->log());
    }

    private function quantile(Tensor $chance): Tensor
    {
        return $chance->neg()->log1p()->neg()->div($this->rate);
    }
}
