<?php

declare(strict_types=1);

namespace Talario\Data;

use Countable;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\BuiltInSampler;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** Positions in a new random order for each epoch. Without replacement, none repeats until all have been drawn. */
final class RandomSampler extends BuiltInSampler
{
    /**
     * @param Countable|array<mixed> $dataSource
     * @param ?int $numSamples in an epoch; by default, as many as the data has
     */
    public function __construct(
        public readonly Countable|array $dataSource,
        public readonly bool $replacement = false,
        public readonly ?int $numSamples = null,
    ) {
        Check::between('RandomSampler', 1, Check::MAX_SIZE, ['numSamples' => $numSamples ?? 1]);
    }

    #[Override]
    public function count(): int
    {
        return $this->numSamples ?? count($this->dataSource);
    }

    /** @internal */
    #[Override]
    public function draw(): Tensor
    {
        [$available, $wanted] = [count($this->dataSource), count($this)];
        if ($available === 0 && $wanted > 0) {
            throw new ArgumentException("RandomSampler: cannot draw {$wanted} samples from none");
        }
        if ($this->replacement && $wanted > 0) {
            return Tensor::randint($available, [$wanted], device: 'cpu');
        }
        if ($wanted <= $available) {
            return Tensor::randperm($available, device: 'cpu')->narrow(0, 0, $wanted);
        }
        // Each row is a permutation, since two 63-bit keys are all but never equal.
        $keys = Tensor::randint(PHP_INT_MAX, [intdiv($wanted - 1, $available) + 1, $available], device: 'cpu');
        return $keys->argsort()->flatten()->narrow(0, 0, $wanted);
    }
}
