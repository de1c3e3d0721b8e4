<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Override;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\Operands;
use Talario\Tensor;

/** A distribution of probabilities, which `concentration1` draws towards 1 and `concentration0` towards 0. */
final class Beta extends Distribution
{
    public readonly Tensor $concentration1;
    public readonly Tensor $concentration0;

    /** Of a value, and of what it lacks to 1. */
    private readonly Dirichlet $pair;

    /**
     * @param Tensor|float|array<mixed> $concentration1
     * @param Tensor|float|array<mixed> $concentration0
     */
    public function __construct(
        Tensor|float|array $concentration1,
        Tensor|float|array $concentration0,
        ?bool $validateArgs = null,
    ) {
        [$this->concentration1, $this->concentration0] = Operands::broadcast('Beta', $concentration1, $concentration0);
        parent::__construct($this->concentration1->shape(), [], $validateArgs);
        $this->validate('concentration1', $this->concentration1, Domain::Positive);
        $this->validate('concentration0', $this->concentration0, Domain::Positive);
        $this->pair = new Dirichlet(Tensor::stack([
            $this->concentration1,
            $this->concentration0,
        ], -1), validateArgs: false);
    }

    #[Override]
    public function hasRsample(): bool
    {
        return true;
    }

    #[Override]
    public function rsample(array $sampleShape = []): Tensor
    {
        return $this->pair->rsample($sampleShape)->select(-1, 0);
    }

    #[Override]
    public function logProb(Tensor|float|array $value): Tensor
    {
        $point = $this->value($value, $this->concentration1, Domain::UnitInterval);
        return $this->pair->logProb(Tensor::stack([$point, $point->neg()->add(1)], -1));
    }

    #[Override]
    public function entropy(): Tensor
    {
        return $this->pair->entropy();
    }

    #[Override]
    public function mean(): Tensor
    {
        return $this->pair->mean()->select(-1, 0);
    }

    #[Override]
    public function variance(): Tensor
    {
        return $this->pair->variance()->select(-1, 0);
    }

    #[Override]
    public function klDivergence(Distribution $other): Tensor
    {
        if (!$other instanceof self) {
            return parent::klDivergence($other);
        }
        return $this->pair->klDivergence($other->pair);
    }
}
