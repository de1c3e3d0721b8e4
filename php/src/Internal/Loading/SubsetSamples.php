<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Generator;
use Override;
use Talario\Internal\Data\Fingerprint;
use Talario\Tensor;

/**
 * Some of another's samples.
 *
 * @internal
 */
final class SubsetSamples extends Samples
{
    /** Never a subset itself. */
    public readonly Samples $whole;

    public readonly Tensor $positions;

    public function __construct(Samples $samples, Tensor $positions)
    {
        $this->whole = $samples instanceof self ? $samples->whole : $samples;
        $this->positions = $samples instanceof self ? $samples->positions->indexSelect(0, $positions) : $positions;
    }

    #[Override]
    public function count(): int
    {
        return count($this->positions);
    }

    #[Override]
    public function sample(int $index): mixed
    {
        return $this->whole->sample((int) $this->positions->select(0, $index)->item());
    }

    #[Override]
    public function isRandom(): bool
    {
        return $this->whole->isRandom();
    }

    #[Override]
    public function fingerprint(): array
    {
        return $this->whole->fingerprint() + ['subset' => Fingerprint::ofTensor($this->positions)];
    }

    #[Override]
    public function batches(Epoch $epoch, Generator $spans): Generator
    {
        return $this->whole->batches($epoch->through($this->positions), $spans);
    }
}
