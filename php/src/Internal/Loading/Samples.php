<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use ArrayAccess;
use Countable;
use Generator;
use Talario\Dataset;
use Talario\Engine;
use Talario\Tensor;

/**
 * Samples that are read by position. A kind that can make a batch faster than one sample at a time overrides `batches`.
 *
 * @internal
 */
abstract class Samples implements Countable
{
    /** Null for a stream. */
    public static function find(mixed $dataset): ?self
    {
        return match (true) {
            $dataset instanceof Dataset => new DatasetSamples($dataset),
            $dataset instanceof BuiltInDataset => $dataset->reader(),
            $dataset instanceof Tensor => new TensorSamples($dataset),
            is_array($dataset) => new ArraySamples(array_values($dataset)),
            $dataset instanceof ArrayAccess && $dataset instanceof Countable => ArraySamples::of($dataset),
            default => null,
        };
    }

    abstract public function sample(int $index): mixed;

    /** Whether reading a sample may draw random numbers. */
    abstract public function isRandom(): bool;

    /** @return array<string, string> as `Batcher` gives it */
    abstract public function fingerprint(): array;

    /**
     * @param Generator<array{int, int}> $spans each a start and a length in the epoch
     * @return Generator<mixed> a batch for each
     */
    public function batches(Epoch $epoch, Generator $spans): Generator
    {
        foreach ($spans as [$start, $length]) {
            $samples = $epoch->seed->run($start, function () use ($epoch, $start, $length): array {
                $samples = [];
                foreach (Indices::some($epoch->indices, $start, $length) as $at => $index) {
                    Engine::manualSeed($epoch->seed->at($start + $at));
                    $samples[] = $this->sample($index);
                }
                return $samples;
            });
            yield $epoch->seed->collate($epoch->collate, $start, $samples);
        }
    }
}
