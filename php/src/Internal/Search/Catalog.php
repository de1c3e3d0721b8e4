<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Closure;
use Talario\Internal\Support\Memory;
use Talario\Tensor;

/**
 * The changing part of an index: which row of the corpus each id has, and which rows no longer count.
 *
 * @internal
 * @psalm-type Embed = Closure(list<Document>): array{list<list<array{int, int}>>, Tensor}
 */
final class Catalog
{
    /** `add()` embeds this many documents, or this many bytes, at a time. */
    private const BATCH = 256;
    private const BATCH_BYTES = 1 << 20;

    /** @var ?array<array-key, int> By id. Searching does not need it, so it is made on first use. */
    private ?array $rows = null;

    /** @var array<int, true> The rows that were removed or replaced. They are dropped in bulk. */
    private array $removed = [];

    public function __construct(
        private Corpus $corpus,
    ) {}

    public function count(): int
    {
        return $this->corpus->count() - count($this->removed);
    }

    public function dimensions(): int
    {
        return $this->corpus->vectors->dimensions();
    }

    /** @return ?array{id: int|string, text: string, metadata: array<array-key, mixed>} */
    public function get(int|string $id): ?array
    {
        [$row, $corpus] = [$this->rows()[$id] ?? null, $this->corpus];
        if ($row === null) {
            return null;
        }
        return ['id' => $corpus->id($row), 'text' => $corpus->text($row), 'metadata' => $corpus->metadata($row)];
    }

    public function retrieval(Filter $filter): Retrieval
    {
        return new Retrieval($this->corpus, $this->removed, $filter);
    }

    /**
     * @param iterable<Document> $documents all are added, or none
     * @param Embed $embed
     */
    public function add(iterable $documents, Closure $embed): void
    {
        $this->rows();
        [$corpus, $ids, $batch, $bytes] = [$this->corpus, [], [], 0];
        foreach ($documents as $document) {
            [$ids[], $batch[], $bytes] = [$document->id, $document, $bytes + strlen($document->text)];
            if (count($batch) === self::BATCH || $bytes >= self::BATCH_BYTES) {
                [$corpus, $batch, $bytes] = [self::extended($corpus, $batch, $embed), [], 0];
            }
        }
        $corpus = self::extended($corpus, $batch, $embed);

        // Nothing has changed so far.
        foreach ($ids as $at => $id) {
            $this->forget($id);
            $this->rows[$id] = $this->corpus->count() + $at;
        }
        $this->corpus = $corpus;
        $this->compact($this->count());
    }

    public function remove(int|string $id): bool
    {
        $wasThere = $this->forget($id);
        $this->compact($this->count());
        return $wasThere;
    }

    /** Drops the removed rows, if there are more than this many. */
    public function compact(int $tolerated = 0): Corpus
    {
        if (count($this->removed) > $tolerated) {
            $this->corpus = $this->corpus->without(array_keys($this->removed));
            [$this->rows, $this->removed] = [null, []];
        }
        return $this->corpus;
    }

    private function forget(int|string $id): bool
    {
        $row = $this->rows()[$id] ?? null;
        if ($row !== null) {
            unset($this->rows[$id]);
            $this->removed[$row] = true;
        }
        return $row !== null;
    }

    /**
     * @param list<Document> $documents
     * @param Embed $embed
     */
    private static function extended(Corpus $corpus, array $documents, Closure $embed): Corpus
    {
        // The list of ids doubles as it grows.
        Memory::expect(128 * ($corpus->count() + count($documents)), 'the ids of the index');
        [$spans, $vectors] = $embed($documents);
        return $corpus->with($documents, $spans, $vectors);
    }

    /** @return array<array-key, int> */
    private function rows(): array
    {
        return $this->rows ??= $this->corpus->rowsById();
    }
}
