<?php

declare(strict_types=1);

namespace Talario\Search;

use Closure;
use Countable;
use Override;
use ReflectionClass;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Search\Corpus;
use Talario\Internal\Search\Document;
use Talario\Internal\Search\EmbedderStore;
use Talario\Internal\Search\Filter;
use Talario\Internal\Search\Retrieval;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\ModelStore;
use Talario\Persistable;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\Tensor;

/**
 * Texts by id, searched by meaning. A long text is embedded in overlapping chunks, and ranks by its best one.
 * The search is exact: it compares the query with every chunk.
 */
final class Index implements Countable, Persistable
{
    private const VERSION = 1;

    /** `putMany()` embeds this many documents, or this many bytes, at a time. */
    private const BATCH = 256;
    private const BATCH_BYTES = 1 << 20;

    /** @var Embedder|array<array-key, mixed> A loaded index keeps the saved form until it must embed something. */
    private Embedder|array $embedder;

    private readonly Similarity $similarity;
    private Corpus $corpus;

    /** @var ?array<array-key, int> Each id's row in the corpus. Searching does not need it, so it is made on first use. */
    private ?array $rows = null;

    /** @var array<int, true> The rows that were removed or replaced. They are dropped in bulk. */
    private array $removed = [];

    /**
     * @param ?int $chunkSize the most tokens in a chunk; by default, as many as the embedder takes
     * @param ?string $queryPrompt goes before each query, as 'query: ' does for E5; by default, the repository's
     * @param ?string $documentPrompt the same for each chunk
     */
    public function __construct(
        Embedder $embedder,
        private readonly ?int $chunkSize = null,
        private readonly ?string $queryPrompt = null,
        private readonly ?string $documentPrompt = null,
    ) {
        Check::atLeast('Index', 1, ['chunkSize' => $chunkSize ?? 1]);
        $this->similarity = $embedder->similarity();
        [$this->embedder, $this->corpus] = [$embedder, Corpus::empty($embedder->embed([])->size(1))];
    }

    /**
     * Opens a saved index, which has its embedder in it. The file is mapped, so processes share its pages.
     *
     * @param ?Embedder $embedder the one that you expect. An index that was built with another is refused.
     */
    public static function load(string $dir, ?Embedder $embedder = null): self
    {
        $index = ModelStore::load($dir, mmap: true);
        if (!$index instanceof self) {
            throw new FileException("the model in {$dir} is a " . $index::class . ', not an Index');
        }
        if ($embedder !== null && !EmbedderStore::areSame($index->embedder(), $embedder)) {
            throw new ArgumentException(
                "the index in {$dir} was built with another embedder, whose vectors cannot be compared with this "
                . "one's; put the texts into a new index",
            );
        }
        return $index;
    }

    /** The same as `ModelStore::save()`. */
    public function save(string $dir): void
    {
        ModelStore::save($this, $dir);
    }

    /**
     * Adds a document, or replaces the one that has this id. As in an array, '7' and 7 are the same id.
     *
     * @param array<array-key, mixed> $metadata nulls, booleans, numbers, strings and arrays
     */
    public function put(int|string $id, string $text, array $metadata = []): static
    {
        return $this->add([new Document($id, $text, $metadata)]);
    }

    /**
     * The same for many, and faster. If one is refused, none is added.
     *
     * @param iterable<int|string, string> $textsById
     * @param iterable<int|string, array<array-key, mixed>> $metadataById
     */
    public function putMany(iterable $textsById, iterable $metadataById = []): static
    {
        return $this->add(Document::all($textsById, iterator_to_array($metadataById)));
    }

    /** @return bool whether it was there */
    public function remove(int|string $id): bool
    {
        $row = $this->rows()[$id] ?? null;
        if ($row !== null) {
            unset($this->rows[$id]);
            $this->removed[$row] = true;
            $this->compact(count($this));
        }
        return $row !== null;
    }

    /** @return ?array{id: int|string, text: string, metadata: array<array-key, mixed>} with the whole text */
    public function get(int|string $id): ?array
    {
        [$row, $corpus] = [$this->rows()[$id] ?? null, $this->corpus];
        return $row === null
            ? null
            : ['id' => $corpus->id($row), 'text' => $corpus->text($row), 'metadata' => $corpus->metadata($row)];
    }

    /** How many documents there are. */
    #[Override]
    public function count(): int
    {
        return $this->corpus->count() - count($this->removed);
    }

    /**
     * The documents that are most similar to a query, the best first. A result's text is its best chunk.
     *
     * @param string|Tensor $query a text, or its vector from this index's embedder
     * @param array<string, mixed>|Closure(array<array-key, mixed>): bool $where the value that each key of the metadata
     *     must have, or a list of allowed values; or a function of the metadata
     * @param ?Reranker $reranker scores the best `$candidates` documents again, and its scores decide
     * @return list<array{id: int|string, score: float, text: string, metadata: array<array-key, mixed>}>
     */
    public function search(
        string|Tensor $query,
        int $topK = 10,
        array|Closure $where = [],
        ?Reranker $reranker = null,
        int $candidates = 50,
    ): array {
        Check::atLeast('search', 0, ['topK' => $topK, 'candidates' => $candidates]);
        if ($reranker !== null && !is_string($query)) {
            throw new ArgumentException('search: a reranker needs the text of the query, not its vector');
        }
        $retrieval = new Retrieval($this->corpus, $this->removed, new Filter($where));
        $scores = $this->scores($query);
        $hits = $topK === 0 ? [] : $retrieval->best($scores, $reranker === null ? $topK : max($topK, $candidates));
        if ($reranker === null || !is_string($query)) {
            return $hits;
        }
        $ranked = $reranker->rank($query, array_column($hits, 'text'), $topK);
        $rescored = static fn(int $at): array => [...$hits[$at], 'score' => $ranked[$at]];
        return array_map($rescored, array_keys($ranked));
    }

    /** The one that it was built with. */
    public function embedder(): Embedder
    {
        return $this->embedder = is_array($this->embedder) ? EmbedderStore::unpack($this->embedder) : $this->embedder;
    }

    #[Override]
    public function toSaved(): array
    {
        $this->compact(0);
        return [
            'version' => self::VERSION,
            'embedder' => is_array($this->embedder) ? $this->embedder : EmbedderStore::pack($this->embedder),
            'similarity' => $this->similarity->value,
            'chunkSize' => $this->chunkSize,
            'queryPrompt' => $this->queryPrompt,
            'documentPrompt' => $this->documentPrompt,
            'documents' => $this->corpus->toSaved(),
        ];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        Check::between('an index', 1, self::VERSION, ['version' => TypeCheck::like($saved['version'] ?? null, 0, 'version')]);
        $settings = ['chunkSize' => null, 'queryPrompt' => null, 'documentPrompt' => null];
        $example = ['version' => 0, 'embedder' => [], 'similarity' => '', ...$settings, 'documents' => []];
        /** @var array{embedder: array<mixed>, similarity: string, chunkSize: ?int, queryPrompt: ?string, documentPrompt: ?string, documents: array<mixed>} $saved */
        $saved = TypeCheck::like($saved, $example, 'an index');
        Check::atLeast('an index', 1, ['chunkSize' => $saved['chunkSize'] ?? 1]);
        // The constructor would need the embedder built.
        $index = (new ReflectionClass(self::class))->newInstanceWithoutConstructor();
        [$index->similarity, $index->chunkSize] = [Similarity::from($saved['similarity']), $saved['chunkSize']];
        [$index->queryPrompt, $index->documentPrompt] = [$saved['queryPrompt'], $saved['documentPrompt']];
        [$index->embedder, $index->corpus] = [$saved['embedder'], Corpus::fromSaved($saved['documents'])];
        return $index;
    }

    private function scores(string|Tensor $query): Tensor
    {
        $vectors = $this->corpus->vectors;
        $vector = is_string($query)
            ? $this->embedder()->embed($query, prompt: $this->queryPrompt ?? $this->embedder()->prompt('query'))
            : $query->detach()->float();
        if ($vector->shape() !== [$vectors->dimensions()]) {
            $shape = Show::value($vector->shape());
            throw new ShapeException("search: the index has vectors of {$vectors->dimensions()}, and the query is {$shape}");
        }
        if (!is_finite((float) $vector->sum()->item())) {
            throw new ArgumentException("search: the query's vector has NaN or infinite numbers");
        }
        return $vectors->scores($vector, $this->similarity);
    }

    /** @param iterable<Document> $documents */
    private function add(iterable $documents): static
    {
        $this->rows();
        [$corpus, $ids, $batch, $bytes] = [$this->corpus, [], [], 0];
        foreach ($documents as $document) {
            [$ids[], $batch[], $bytes] = [$document->id, $document, $bytes + strlen($document->text)];
            if (count($batch) === self::BATCH || $bytes >= self::BATCH_BYTES) {
                [$corpus, $batch, $bytes] = [$this->embedded($corpus, $batch), [], 0];
            }
        }
        $corpus = $batch === [] ? $corpus : $this->embedded($corpus, $batch);

        // Nothing has changed so far, and nothing can fail from here on.
        foreach ($ids as $at => $id) {
            if (isset($this->rows[$id])) {
                $this->removed[$this->rows[$id]] = true;
            }
            $this->rows[$id] = $this->corpus->count() + $at;
        }
        $this->corpus = $corpus;
        $this->compact(count($this));
        return $this;
    }

    /** @param list<Document> $documents */
    private function embedded(Corpus $corpus, array $documents): Corpus
    {
        // The list of ids doubles as it grows.
        Memory::expect(128 * ($corpus->count() + count($documents)), 'the ids of the index');
        $embedder = $this->embedder();
        [$prompt, $spans, $chunks] = [$this->documentPrompt ?? $embedder->prompt('document', 'passage', 'corpus'), [], []];
        foreach ($documents as $at => $document) {
            $spans[] = $embedder->chunks($document->text, $this->chunkSize, $prompt);
            foreach ($spans[$at] as [$start, $end]) {
                $chunks[] = substr($document->text, $start, $end - $start);
            }
        }
        $vectors = $this->similarity->prepare($embedder->embed($chunks, prompt: $prompt));
        return $corpus->with($documents, $spans, $vectors);
    }

    /** @return array<array-key, int> */
    private function rows(): array
    {
        return $this->rows ??= $this->corpus->rowsById();
    }

    /** Drops the removed rows, if there are more than this many. */
    private function compact(int $tolerated): void
    {
        if (count($this->removed) > $tolerated) {
            [$this->corpus, $this->rows, $this->removed] = [$this->corpus->without(array_keys($this->removed)), null, []];
        }
    }
}
