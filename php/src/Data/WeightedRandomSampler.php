<?php

declare(strict_types=1);

namespace Talario\Data;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\BuiltInSampler;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** Positions drawn in proportion to their weights, which need not add up to 1. */
final class WeightedRandomSampler extends BuiltInSampler
{
    private readonly Tensor $weights;

    /** @param Tensor|iterable<int|float> $weights one for each sample */
    public function __construct(
        iterable $weights,
        public readonly int $numSamples,
        public readonly bool $replacement = true,
    ) {
        $list = $weights instanceof Tensor ? $weights : iterator_to_array($weights, preserve_keys: false);
        $this->weights = ($list instanceof Tensor ? $list->detach()->cpu() : Tensor::from($list, device: 'cpu'))
            ->float()
            ->clone();
        $positive = (int) $this->weights->gt(0)->sum()->item();
        $areValid = $this->weights->ge(0)->logicalAnd($this->weights->isfinite())->all()->item();
        if ($this->weights->dim() !== 1 || !$areValid || $positive === 0) {
            throw new ArgumentException(
                'WeightedRandomSampler: weights must be a list of finite numbers, none negative and not all zero',
            );
        }
        $most = $replacement ? Check::MAX_SIZE : $positive;
        Check::between('WeightedRandomSampler', 1, $most, ['numSamples' => $numSamples]);
    }

    #[Override]
    public function count(): int
    {
        return $this->numSamples;
    }

    /** @internal */
    #[Override]
    public function draw(): Tensor
    {
        return $this->weights->multinomial($this->numSamples, $this->replacement);
    }
}
