<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Exception\ShapeException;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** A distribution of vectors of probabilities, with a `concentration` for each along the last dimension. */
final class Dirichlet extends Distribution
{
    public readonly Tensor $concentration;

    /** @param Tensor|array<mixed> $concentration */
    public function __construct(Tensor|array $concentration, ?bool $validateArgs = null)
    {
        $this->concentration = Operands::float($concentration);
        $shape = $this->concentration->shape();
        if ($shape === []) {
            throw new ShapeException('Dirichlet: concentration must have a dimension of classes');
        }
        parent::__construct(array_slice($shape, 0, -1), array_slice($shape, -1), $validateArgs);
        $this->validate('concentration', $this->concentration, Domain::Positive);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        $shape = $this->concentration->expand($this->extendedShape($sampleShape));
        // Gamma(a) is Gamma(a + 1) times U^(1/a). Its logarithm does not underflow for a small a, as it would itself.
        $logGammas = $shape->add(1)->standardGamma()->log()->add(Tensor::randLike($shape)->neg()->log1p()->div($shape));
        return $logGammas->softmax(-1)->clamp(Operands::TINY, 1 - (Operands::EPSILON / 2));
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        $point = $this->value($value, $this->concentration, Domain::Simplex);
        return $this->concentration->sub(1)->xlogy($point)->sum(-1)->sub($this->logBeta());
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->logBeta()->sub($this->concentration->sub(1)->mul($this->meanLog())->sum(-1));
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->concentration->div($this->total());
    }

    #[Override]
    public function variance(): Tensor
    {
        $total = $this->total();
        return $this->mean()->mul($total->sub($this->concentration))->div($total->mul($total->add(1)));
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        $this->expectEvent($other->eventShape());
        $excess = $this->concentration->sub($other->concentration);
        return $other->logBeta()->sub($this->logBeta())->add($excess->mul($this->meanLog())->sum(-1));
    }

    private function total(): Tensor
    {
        return $this->concentration->sum(-1, keepdim: true);
    }

    /** The logarithm of the multivariate beta function, which normalises the density. */
    private function logBeta(): Tensor
    {
        return $this->concentration->lgamma()->sum(-1)->sub($this->concentration->sum(-1)->lgamma());
    }

    /** The mean logarithm of each probability. */
    private function meanLog(): Tensor
    {
        return $this->concentration->digamma()->sub($this->total()->digamma());
    }
}
