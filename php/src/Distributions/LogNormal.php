<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** The distribution of a number whose logarithm is normal, with mean `loc` and standard deviation `scale`. */
final class LogNormal extends Distribution
{
    public readonly Tensor $loc;
    public readonly Tensor $scale;
    private readonly Normal $logarithm;

    /**
     * @param Tensor|float|array<mixed> $loc
     * @param Tensor|float|array<mixed> $scale
     */
    public function __construct(Tensor|float|array $loc, Tensor|float|array $scale, ?bool $validateArgs = null)
    {
        [$this->loc, $this->scale] = Operands::broadcast('LogNormal', $loc, $scale);
        parent::__construct($this->loc->shape(), [], $validateArgs);
        $this->validate('loc', $this->loc, Domain::Real);
        $this->validate('scale', $this->scale, Domain::Positive);
        $this->logarithm = new Normal($this->loc, $this->scale, validateArgs: false);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        return $this->logarithm->rsample($sampleShape)->exp();
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        $logarithm = $this->value($value, $this->loc, Domain::Positive)->log();
        return $this->logarithm->logProb($logarithm)->sub($logarithm);
    }

    #[Override]
    public function cdf(Tensor|float|array $value): Tensor
    {
        return $this->logarithm->cdf($this->value($value, $this->loc, Domain::Positive)->log());
    }

    #[Override]
    public function icdf(Tensor|float|array $value): Tensor
    {
        return $this->logarithm->icdf($this->value($value, $this->loc, Domain::UnitInterval))->exp();
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->logarithm->entropy()->add($this->loc);
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->scale->square()->mul(0.5)->add($this->loc)->exp();
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->scale->square()->expm1()->mul($this->mean()->square());
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        return $this->logarithm->klDivergence($other->logarithm);
    }
}
