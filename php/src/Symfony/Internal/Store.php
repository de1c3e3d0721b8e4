<?php

declare(strict_types=1);

namespace Talario\Symfony\Internal;

use Override;
use Symfony\AI\Platform\Vector\NullVector;
use Symfony\AI\Store\Document\Metadata;
use Symfony\AI\Store\Document\VectorDocument;
use Symfony\AI\Store\Exception\UnsupportedQueryTypeException;
use Symfony\AI\Store\ManagedStoreInterface;
use Symfony\AI\Store\Query\QueryInterface;
use Symfony\AI\Store\Query\TextQuery;
use Symfony\AI\Store\Query\VectorQuery;
use Symfony\AI\Store\StoreInterface;
use Talario\Internal\Bridge\IndexFolder;
use Talario\Internal\Bridge\Options;

/**
 * A saved `Search\Index` as a store of symfony/ai. A document's `_text` is the index's text.
 *
 * @internal
 */
final class Store implements ManagedStoreInterface, StoreInterface
{
    public function __construct(
        private readonly IndexFolder $index,
    ) {}

    /** @param array<array-key, mixed> $options */
    #[Override]
    public function setup(array $options = []): void
    {
        Options::read($options, [], 'setup()');
        $this->index->put([]);
    }

    /** @param VectorDocument|array<VectorDocument> $documents */
    #[Override]
    public function add(VectorDocument|array $documents): void
    {
        $plain = static fn(VectorDocument $document): array => [
            'id' => $document->getId(),
            'text' => $document->getMetadata()->getText() ?? '',
            'metadata' => array_diff_key($document->getMetadata()->getArrayCopy(), [Metadata::KEY_TEXT => 0]),
            'vector' => $document->getVector()->getData(),
        ];
        $this->index->put(array_map($plain, is_array($documents) ? array_values($documents) : [$documents]));
    }

    /**
     * @param string|array<string> $ids
     * @param array<string, mixed> $options
     */
    #[Override]
    public function remove(string|array $ids, array $options = []): void
    {
        Options::read($options, [], 'remove()');
        $this->index->remove((array) $ids);
    }

    /** @param array<string, mixed> $options */
    #[Override]
    public function clear(array $options = []): void
    {
        Options::read($options, [], 'clear()');
        $this->index->clear();
    }

    /** @param array<array-key, mixed> $options */
    #[Override]
    public function drop(array $options = []): void
    {
        Options::read($options, [], 'drop()');
        $this->index->drop();
    }

    #[Override]
    public function supports(string $queryClass): bool
    {
        return in_array($queryClass, [VectorQuery::class, TextQuery::class], true);
    }

    /**
     * @param array<string, mixed> $options
     * @return list<VectorDocument>
     */
    #[Override]
    public function query(QueryInterface $query, array $options = []): array
    {
        $query = match (true) {
            $query instanceof VectorQuery => $query->getVector()->getData(),
            $query instanceof TextQuery => $query->getText(),
            default => throw new UnsupportedQueryTypeException($query::class, $this),
        };
        $documents = [];
        // 'topK' is meant for the SDK's RerankerListener, which gets the same options.
        foreach ($this->index->search($query, array_diff_key($options, ['topK' => 0])) as $hit) {
            /** @var array<string, mixed> $metadata */
            $metadata = $hit['metadata'] + ($hit['text'] === '' ? [] : [Metadata::KEY_TEXT => $hit['text']]);
            $documents[] = new VectorDocument($hit['id'], new NullVector(), new Metadata($metadata), $hit['score']);
        }
        return $documents;
    }
}
