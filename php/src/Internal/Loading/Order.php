<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Generator;
use Talario\Data\BatchSampler;
use Talario\Data\RandomSampler;
use Talario\Data\SequentialSampler;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Tensor;

/**
 * A batch sampler, read whole at the start of each epoch. So a resumed epoch can skip batches, and images can be decoded
 * ahead.
 *
 * @internal
 */
final class Order
{
    /** @var iterable<iterable<int>> */
    public readonly iterable $batches;

    /** @param iterable<iterable<int>> $batchSampler */
    public function __construct(iterable $batchSampler)
    {
        $this->batches = Indices::repeatable($batchSampler);
    }

    public function length(): ?int
    {
        $batches = $this->batches;
        return is_countable($batches instanceof BatchSampler ? $batches->sampler : $batches) && is_countable($batches)
            ? count($batches)
            : null;
    }

    /** @return array{Tensor, BatchSizes} an epoch's positions among so many samples, and where its batches end */
    public function draw(int $samples): array
    {
        $batches = $this->batches;
        if ($batches instanceof BatchSampler) {
            $indices = Indices::of($batches->sampler, 'DataLoader: the sampler');
            $sizes = BatchSizes::even(count($indices), $batches->batchSize, $batches->dropLast);
        } else {
            $flattened = self::flatten($batches);
            $indices = Indices::of($flattened, 'DataLoader: the batchSampler');
            $sizes = new BatchSizes($flattened->getReturn());
        }
        return [Indices::within($indices, $samples, 'DataLoader: the sampler'), $sizes];
    }

    public function forEvaluation(): self
    {
        if (!$this->batches instanceof BatchSampler) {
            return $this;
        }
        $sampler = $this->batches->sampler;
        $isShuffle = $sampler instanceof RandomSampler && !$sampler->replacement && $sampler->numSamples === null;
        $unshuffled = $isShuffle ? new SequentialSampler($sampler->dataSource) : $sampler;
        return new self(new BatchSampler($unshuffled, $this->batches->batchSize, dropLast: false));
    }

    public function isRandom(): bool
    {
        $sampler = $this->batches instanceof BatchSampler ? $this->batches->sampler : null;
        return $sampler instanceof BuiltInSampler && !$sampler instanceof SequentialSampler;
    }

    /** A user's own sampler is known only by its class, since reading it may change it. */
    public function fingerprint(): string
    {
        $sampler = $this->batches instanceof BatchSampler ? $this->batches->sampler : $this->batches;
        return match (true) {
            $sampler instanceof BuiltInSampler => $sampler::class
                . ' '
                . Fingerprint::ofTensor(EpochSeed::fixed($sampler->draw(...))),
            default => Fingerprint::ofValue($sampler),
        };
    }

    /** @return array<string, bool|int> */
    public function settings(): array
    {
        return (
            $this->batches instanceof BatchSampler
                ? ['batchSize' => $this->batches->batchSize, 'dropLast' => $this->batches->dropLast]
                : []
        );
    }

    /**
     * @param iterable<mixed> $batches
     * @return Generator<mixed, mixed, mixed, list<int>> every position, and at the end, each batch's size
     */
    private static function flatten(iterable $batches): Generator
    {
        $sizes = [];
        /** @var mixed $batch */
        foreach ($batches as $batch) {
            $positions = is_iterable($batch) ? iterator_to_array($batch, preserve_keys: false) : [];
            if ($positions === []) {
                $step = count($sizes);
                throw new ArgumentException("DataLoader: batch {$step} of the batchSampler is no list of positions");
            }
            $sizes[] = count($positions);
            yield from $positions;
        }
        return $sizes;
    }
}
