<?php

declare(strict_types=1);

namespace Talario\Distributions;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Distributions\Domain;
use Talario\Internal\Distributions\MixedDivergence;
use Talario\Internal\Distributions\Operands;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/** A batch of probability distributions. A sample's shape is the one asked for, then the batch's, and then an event's. */
abstract class Distribution
{
    private static bool $validatesByDefault = true;

    private readonly bool $validates;

    /**
     * @param list<int> $batchShape
     * @param list<int> $eventShape
     * @param ?bool $validateArgs whether to check parameters and values, which waits for the device
     */
    public function __construct(
        private readonly array $batchShape = [],
        private readonly array $eventShape = [],
        ?bool $validateArgs = null,
    ) {
        $this->validates = $validateArgs ?? self::$validatesByDefault;
    }

    public static function setDefaultValidateArgs(bool $value): void
    {
        self::$validatesByDefault = $value;
    }

    /** @return list<int> */
    public function batchShape(): array
    {
        return $this->batchShape;
    }

    /** @return list<int> */
    public function eventShape(): array
    {
        return $this->eventShape;
    }

    public function hasRsample(): bool
    {
        return false;
    }

    /**
     * Samples that carry no gradient.
     *
     * @param list<int> $sampleShape
     */
    public function sample(array $sampleShape = []): Tensor
    {
        return Engine::noGrad(fn(): Tensor => $this->rsample($sampleShape));
    }

    /**
     * Samples as a differentiable function of the parameters and of noise.
     *
     * @param list<int> $sampleShape
     */
    public function rsample(array $sampleShape = []): Tensor
    {
        throw $this->lacks('rsample');
    }

    /**
     * The logarithm of the density, or of the probability.
     *
     * @param Tensor|float|array<mixed> $value
     */
    abstract public function logProb(Tensor|float|array $value): Tensor;

    /** @param Tensor|float|array<mixed> $value */
    public function cdf(Tensor|float|array $value): Tensor
    {
        throw $this->lacks('cdf');
    }

    /** @param Tensor|float|array<mixed> $value a probability */
    public function icdf(Tensor|float|array $value): Tensor
    {
        throw $this->lacks('icdf');
    }

    public function entropy(): Tensor
    {
        throw $this->lacks('entropy');
    }

    public function mean(): Tensor
    {
        throw $this->lacks('mean');
    }

    public function variance(): Tensor
    {
        throw $this->lacks('variance');
    }

    public function stddev(): Tensor
    {
        return $this->variance()->sqrt();
    }

    /** KL(this ‖ other), for two of one family, and for the usual pairs of a posterior and a prior. */
    public function klDivergence(self $other): Tensor
    {
        return MixedDivergence::of($this, $other) ?? throw $this->lacks('klDivergence from ' . Show::className($other));
    }

    /**
     * @internal
     * @param array<mixed> $sampleShape
     * @return list<int>
     */
    final protected function extendedShape(array $sampleShape): array
    {
        $sizes = Check::sizes(Show::className($this), 'sampleShape', $sampleShape, count($sampleShape), 0);
        return [...$sizes, ...$this->batchShape, ...$this->eventShape];
    }

    /**
     * Throws for the first value that is not as it must be, if arguments are validated.
     *
     * @internal
     * @param Domain|array{string, callable(Tensor): Tensor} $domain or one in words, and its test
     */
    final protected function validate(string $name, Tensor $values, Domain|array $domain): Tensor
    {
        if (!$this->validates) {
            return $values;
        }
        [$words, $test] = is_array($domain) ? $domain : [$domain->value, $domain->holds(...)];
        $holds = $test($values->detach());
        if (!$holds->all()->item()) {
            $first = $values->detach()->expandAs($holds)->maskedSelect($holds->logicalNot())->select(0, 0)->item();
            throw new ArgumentException(
                Show::className($this) . ": {$name} must be {$words}, but has " . Show::value($first),
            );
        }
        return $values;
    }

    /**
     * A value of the distribution, as a tensor beside its parameter.
     *
     * @internal
     * @param Tensor|float|array<mixed> $value
     * @param Domain|array{string, callable(Tensor): Tensor} $support
     */
    final protected function value(Tensor|float|array $value, Tensor $parameter, Domain|array $support): Tensor
    {
        $tensor = Operands::float($value, $parameter->device());
        $this->expectEvent(array_slice($tensor->shape(), -count($this->eventShape), count($this->eventShape)));
        return $this->validate('the value', $tensor, $support);
    }

    /**
     * @internal
     * @param list<int> $shape
     */
    final protected function expectEvent(array $shape): void
    {
        if ($shape !== $this->eventShape) {
            [$given, $own] = [Show::value($shape), Show::value($this->eventShape)];
            throw new ShapeException(Show::className($this) . ": an event has shape {$own}, not {$given}");
        }
    }

    private function lacks(string $method): ArgumentException
    {
        return new ArgumentException(Show::className($this) . " has no {$method}");
    }
}
