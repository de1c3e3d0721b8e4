<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** An exponential distribution to each side of `loc`, whose mean distance is `scale`. */
final class Laplace extends Distribution
{
    public readonly Tensor $loc;
    public readonly Tensor $scale;

    /**
     * @param Tensor|float|array<mixed> $loc
     * @param Tensor|float|array<mixed> $scale
     */
    public function __construct(Tensor|float|array $loc, Tensor|float|array $scale, ?bool $validateArgs = null)
    {
        [$this->loc, $this->scale] = Operands::broadcast('Laplace', $loc, $scale);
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
        $noise = Tensor::rand($this->extendedShape($sampleShape), device: $this->loc->device());
        return $this->quantile(
            $noise
                ->mul(2)
                ->sub(1)
                ->clampMin(Operands::EPSILON - 1),
        );
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        $distance = $this->value($value, $this->loc, Domain::Real)->sub($this->loc)->abs();
        return $this->scale->mul(2)->log()->add($distance->div($this->scale))->neg();
    }

    #[Override]
    public function cdf(Tensor|float|array $value): Tensor
    {
        $offset = $this->value($value, $this->loc, Domain::Real)->sub($this->loc);
        return $offset->abs()->div($this->scale)->neg()->expm1()->mul($offset->sign())->mul(-0.5)->add(0.5);
    }

    #[Override]
    public function icdf(Tensor|float|array $value): Tensor
    {
        return $this->quantile($this->value($value, $this->loc, Domain::UnitInterval)->mul(2)->sub(1));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->scale->mul(2)->log()->add(1);
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->loc;
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->scale->square()->mul(2);
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        [$ratio, $distance] = [$this->scale->div($other->scale), $this->loc->sub($other->loc)->abs()];
        $overlap = $ratio->mul($distance->div($this->scale)->neg()->exp());
        return $distance->div($other->scale)->add($overlap)->sub($ratio->log())->sub(1);
    }

    /** The value for a number from -1 to 1: twice its cumulative probability, less 1. */
    private function quantile(Tensor $centred): Tensor
    {
        return $this->loc->sub($this->scale->mul($centred->sign())->mul($centred->abs()->neg()->log1p()));
    }
}
