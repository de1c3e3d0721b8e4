<?php

declare(strict_types=1);

namespace Talario\Search;

use Closure;
use Countable;
use Override;
use ReflectionClass;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Search\Catalog;
use Talario\Internal\Search\Corpus;
use Talario\Internal\Search\Document;
use Talario\Internal\Search\EmbedderStore;
use Talario\Internal\Search\Filter;
use Talario\Internal\Search\GivenVectors;
use Talario\Internal\Search\Vectorizer;
use Talario\Internal\Support\Check;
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

    private Vectorizer $vectorizer;
    private Catalog $catalog;

    /**
     * @param ?int $chunkSize the most tokens in a chunk; by default, as many as the embedder takes
     * @param ?string $queryPrompt goes before each query, as 'query: ' does for E5; by default, the repository's
     * @param ?string $documentPrompt the same for each chunk
     */
    public function __construct(
        Embedder $embedder,
        ?int $chunkSize = null,
        ?string $queryPrompt = null,
        ?string $documentPrompt = null,
    ) {
        $this->vectorizer = new Vectorizer(
            $embedder,
            $embedder->similarity(),
            $chunkSize,
            $queryPrompt,
            $documentPrompt,
        );
        $this->catalog = new Catalog(Corpus::empty($embedder->embed([])->size(1)));
    }

    /** Changing a clone does not change the original. */
    public function __clone(): void
    {
        $this->catalog = clone $this->catalog;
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
        if ($embedder !== null) {
            EmbedderStore::expectSame($index->embedder(), $embedder, $dir);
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
        $this->catalog->add([new Document($id, $text, $metadata)], $this->vectorizer->documents(...));
        return $this;
    }

    /**
     * The same for many, and faster. If one is refused, none is added.
     *
     * @param iterable<int|string, string> $textsById
     * @param iterable<int|string, array<array-key, mixed>> $metadataById
     */
    public function putMany(iterable $textsById, iterable $metadataById = []): static
    {
        $this->catalog->add(
            Document::all($textsById, iterator_to_array($metadataById)),
            $this->vectorizer->documents(...),
        );
        return $this;
    }

    /**
     * @internal Adds documents that have been embedded already, each as one chunk.
     * @param list<Document> $documents
     * @param list<array<array-key, mixed>> $vectors
     */
    public function putVectors(array $documents, array $vectors): static
    {
        $given = new GivenVectors($documents, $vectors, $this->catalog->dimensions(), $this->vectorizer->similarity);
        $this->catalog->add($documents, $given->documents(...));
        return $this;
    }

    /** @internal Removes every document. */
    public function clear(): static
    {
        $this->catalog = new Catalog(Corpus::empty($this->catalog->dimensions()));
        return $this;
    }

    /** @return bool whether it was there */
    public function remove(int|string $id): bool
    {
        return $this->catalog->remove($id);
    }

    /** @return ?array{id: int|string, text: string, metadata: array<array-key, mixed>} with the whole text */
    public function get(int|string $id): ?array
    {
        return $this->catalog->get($id);
    }

    /** How many documents there are. */
    #[Override]
    public function count(): int
    {
        return $this->catalog->count();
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
        $retrieval = $this->catalog->retrieval(new Filter($where));
        $vector = is_string($query) ? $this->vectorizer->query($query) : $query->detach()->float();
        if ($reranker === null) {
            return $retrieval->best($vector, $this->vectorizer->similarity, $topK);
        }
        if (!is_string($query)) {
            throw new ArgumentException('search: a reranker needs the text of the query, not its vector');
        }
        $hits = $retrieval->best($vector, $this->vectorizer->similarity, max($topK, $candidates));
        $reranked = [];
        foreach ($reranker->rank($query, array_column($hits, 'text'), $topK) as $at => $score) {
            $hit = $hits[(int) $at];
            $hit['score'] = $score;
            $reranked[] = $hit;
        }
        return $reranked;
    }

    /** The one that it was built with. */
    public function embedder(): Embedder
    {
        return $this->vectorizer->embedder();
    }

    #[Override]
    public function toSaved(): array
    {
        $documents = $this->catalog->compact()->toSaved();
        return ['version' => self::VERSION, ...$this->vectorizer->toSaved(), 'documents' => $documents];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        $version = TypeCheck::like($saved['version'] ?? null, 0, 'version');
        Check::between('an index', 1, self::VERSION, ['version' => $version]);
        // The constructor would need the embedder built.
        $index = (new ReflectionClass(self::class))->newInstanceWithoutConstructor();
        $index->vectorizer = Vectorizer::fromSaved(array_diff_key($saved, ['version' => 0, 'documents' => 0]));
        $index->catalog = new Catalog(Corpus::fromSaved(TypeCheck::like($saved['documents'] ?? null, [], 'documents')));
        return $index;
    }
}
