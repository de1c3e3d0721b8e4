<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** The gamma distribution, with shape `concentration` and inverse scale `rate`. */
final class Gamma extends Distribution
{
    public readonly Tensor $concentration;
    public readonly Tensor $rate;

    /**
     * @param Tensor|float|array<mixed> $concentration
     * @param Tensor|float|array<mixed> $rate
     */
    public function __construct(Tensor|float|array $concentration, Tensor|float|array $rate, ?bool $validateArgs = null)
    {
        [$this->concentration, $this->rate] = Operands::broadcast('Gamma', $concentration, $rate);
        parent::__construct($this->concentration->shape(), [], $validateArgs);
        $this->validate('concentration', $this->concentration, Domain::Positive);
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
        $standard = $this->concentration->expand($this->extendedShape($sampleShape))->standardGamma();
        return $standard->div($this->rate)->clampMin(Operands::TINY);
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        [$shape, $point] = [$this->concentration, $this->value($value, $this->rate, Domain::NonNegative)];
        return $shape
            ->xlogy($this->rate)
            ->add($shape->sub(1)->xlogy($point))
            ->sub($this->rate->mul($point))
            ->sub($shape->lgamma());
    }

    #[Override]
    public function entropy(): Tensor
    {
        $shape = $this->concentration;
        return $shape->sub($this->rate->log())->add($shape->lgamma())->sub($shape->sub(1)->mul($shape->digamma()));
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->concentration->div($this->rate);
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->mean()->div($this->rate);
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        [$shape, $otherShape] = [$this->concentration, $other->concentration];
        return $otherShape
            ->mul($this->rate->div($other->rate)->log())
            ->add($otherShape->lgamma()->sub($shape->lgamma()))
            ->add($shape->sub($otherShape)->mul($shape->digamma()))
            ->add($other->rate->sub($this->rate)->mul($this->mean()));
    }
}
