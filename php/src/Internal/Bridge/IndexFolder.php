<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Internal\Persistence\Disk;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Persistence\Guard;
use Talario\Internal\Persistence\Lock;
use Talario\Internal\Search\Document;
use Talario\Internal\Search\EmbedderStore;
use Talario\Pretrained\Embedder;
use Talario\Search\Index;
use Talario\Tensor;

/**
 * A saved index as an SDK's store: each change is saved at once, and processes take turns at changing it.
 *
 * @internal
 */
final class IndexFolder
{
    /** A save holds the folder's own lock, so reading, changing and saving needs another. */
    private const LOCK = '.talario-store-lock';

    private readonly Folder $folder;

    /** @param string $embedder the repository of the model that makes the vectors */
    public function __construct(
        private readonly string $dir,
        private readonly string $embedder,
        private readonly ?string $revision = null,
    ) {
        $this->folder = new Folder($dir);
    }

    /** @param list<array{id: int|string, text: string, metadata: array<array-key, mixed>, vector: array<array-key, mixed>}> $documents */
    public function put(array $documents): void
    {
        $document = static fn(array $one): Document => new Document($one['id'], $one['text'], $one['metadata']);
        $checked = array_map($document, $documents);
        $this->change(static fn(Index $index): mixed => $index->putVectors($checked, array_column(
            $documents,
            'vector',
        )));
    }

    /** @param array<array-key, int|string> $ids */
    public function remove(array $ids): void
    {
        $this->change(static fn(Index $index): array => array_map($index->remove(...), $ids));
    }

    public function clear(): void
    {
        $this->change(static fn(Index $index): mixed => $index->clear());
    }

    /** Removes the index, and no other file. */
    public function drop(): void
    {
        $this->locked(function (): void {
            if ($this->exists()) {
                // It refuses a folder that holds another kind of model.
                Index::load($this->dir);
                $this->folder->change(fn(string $_staging) => $this->folder->clear());
            }
        });
    }

    /**
     * @param string|array<array-key, mixed> $query a text or a vector
     * @param array<array-key, mixed> $options
     * @return list<array{id: int|string, score: float, text: string, metadata: array<array-key, mixed>}>
     */
    public function search(string|array $query, array $options): array
    {
        /** @var array{limit?: int, maxItems?: int, where?: mixed} $options */
        $options = Options::read($options, ['limit' => 0, 'maxItems' => 0, 'where' => null], 'the query');
        /** @var mixed $where */
        $where = $options['where'] ?? [];
        if (!is_array($where) && !$where instanceof Closure) {
            throw new ArgumentException(
                "'where' of the query must be an array or a closure, not " . get_debug_type($where),
            );
        }
        if (!$this->exists()) {
            return [];
        }
        // The index embeds a text itself, but a vector comes from the configured model.
        [$index, $query] = is_string($query)
            ? [Index::load($this->dir), $query]
            : [$this->open($this->embedder()), Tensor::from($query)];
        /** @var array<string, mixed>|Closure(array<array-key, mixed>): bool $where */
        return $index->search($query, $options['limit'] ?? $options['maxItems'] ?? 10, $where);
    }

    /** @param Closure(Index): mixed $change */
    private function change(Closure $change): void
    {
        $embedder = $this->embedder();
        $this->locked(function () use ($change, $embedder): void {
            $index = $this->exists() ? $this->open($embedder) : new Index($embedder);
            $change($index);
            $index->save($this->dir);
        });
    }

    /** Comparing every weight, as `Index::load()` does, would take far longer than the query or the change. */
    private function open(Embedder $embedder): Index
    {
        $index = Index::load($this->dir);
        EmbedderStore::expectAlike($index->embedder(), $embedder, $this->dir);
        return $index;
    }

    private function embedder(): Embedder
    {
        return Embedder::load($this->embedder, $this->revision);
    }

    /** @param Closure(): void $work */
    private function locked(Closure $work): void
    {
        Guard::run("cannot change the index in {$this->dir}", fn() => Disk::createFolder($this->dir));
        Lock::hold("{$this->dir}/" . self::LOCK, LOCK_EX, $work);
    }

    private function exists(): bool
    {
        return $this->folder->hasModel();
    }
}
