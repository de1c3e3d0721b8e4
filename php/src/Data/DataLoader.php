<?php

declare(strict_types=1);

namespace Talario\Data;

use ArrayAccess;
use Closure;
use Countable;
use Generator;
use IteratorAggregate;
use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\Batcher;
use Talario\Internal\Loading\Collation;
use Talario\Internal\Loading\DatasetSamples;
use Talario\Internal\Loading\MapBatcher;
use Talario\Internal\Loading\Order;
use Talario\Internal\Loading\Samples;
use Talario\Internal\Loading\StreamBatcher;
use Talario\Internal\Support\Check;

/**
 * Batches of samples. Each `foreach` is one epoch.
 *
 * @implements IteratorAggregate<int, mixed>
 * @mago-expect lint:cyclomatic-complexity Several arguments exclude each other.
 */
final class DataLoader implements Countable, IteratorAggregate
{
    private const MAX_WORKERS = 1024;

    private readonly Batcher $batcher;

    /**
     * @param Dataset|ArrayAccess<int, mixed>|iterable<mixed>|Closure(): iterable<mixed> $dataset samples by position,
     *     which must also be countable; or a stream of them; or a function that opens a stream for each epoch
     * @param ?iterable<int> $sampler the positions of an epoch's samples
     * @param ?iterable<iterable<int>> $batchSampler the positions of each batch's samples
     * @param ?int $numWorkers how many threads decode images; by default, `Engine::threads()`
     * @param ?callable(list<mixed>): mixed $collateFn makes a batch of a list of samples
     * @param ?array<array-key, string|list<string>> $columns of a table, to give by name and each in its own dtype
     */
    public function __construct(
        public readonly Dataset|ArrayAccess|iterable|Closure $dataset,
        public readonly int $batchSize = 1,
        bool $shuffle = false,
        ?iterable $sampler = null,
        ?iterable $batchSampler = null,
        ?int $numWorkers = null,
        ?callable $collateFn = null,
        public readonly bool $dropLast = false,
        ?array $columns = null,
    ) {
        Check::between('DataLoader', 1, Check::MAX_SIZE, ['batchSize' => $batchSize]);
        Check::between('DataLoader', 0, self::MAX_WORKERS, ['numWorkers' => $numWorkers ?? 0]);
        if ($sampler !== null && $shuffle) {
            throw new ArgumentException('DataLoader: a sampler decides the order, so it excludes shuffle');
        }
        if ($batchSampler !== null && [$batchSize, $shuffle, $sampler, $dropLast] !== [1, false, null, false]) {
            throw new ArgumentException('DataLoader: a batchSampler excludes batchSize, shuffle, sampler and dropLast');
        }
        if ($columns !== null && (!$dataset instanceof Dataset || $collateFn !== null)) {
            throw new ArgumentException('DataLoader: columns is for a Dataset, and excludes collateFn');
        }
        $collate = $collateFn === null ? null : $collateFn(...);
        $samples = $dataset instanceof Dataset ? new DatasetSamples($dataset, $columns) : Samples::find($dataset);
        if ($samples === null) {
            if ($shuffle || ($sampler ?? $batchSampler) !== null) {
                throw new ArgumentException(
                    'DataLoader: a stream is read in its own order; shuffle and samplers need an array, or an object'
                    . ' that is Countable and ArrayAccess. Pass shuffle: false and no sampler',
                );
            }
            $this->batcher = new StreamBatcher($dataset, $batchSize, $dropLast, $collate);
            return;
        }
        $sampler ??= $shuffle ? new RandomSampler($samples) : new SequentialSampler($samples);
        $order = new Order($batchSampler ?? new BatchSampler($sampler, $batchSize, $dropLast));
        $this->batcher = new MapBatcher($samples, $order, $collate, $numWorkers);
    }

    /**
     * Stacks samples. Ints become int64, floats float32, and an array gives an array with a batch for each key.
     *
     * @param iterable<mixed> $batch
     */
    public static function defaultCollate(iterable $batch): mixed
    {
        return Collation::of(iterator_to_array($batch, preserve_keys: false));
    }

    /** The number of batches in an epoch. */
    #[Override]
    public function count(): int
    {
        return (
            $this->batcher->length() ?? throw new ArgumentException(
                'DataLoader: the number of batches is not known, since the stream or the sampler is not Countable',
            )
        );
    }

    /** @return Generator<int, mixed> */
    #[Override]
    public function getIterator(): Generator
    {
        foreach ($this->batcher->epoch(0, null) as $step => [, $shards]) {
            yield $step => $shards[0][0];
        }
    }

    /** @internal */
    public function batcher(): Batcher
    {
        return $this->batcher;
    }
}
