<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * The documents of an index and their chunks, as immutable columns. A document is known by its row.
 * All of it is tensors, so a saved one is mapped and not parsed.
 *
 * @internal
 */
final class Corpus
{
    /** The tensors of the saved form, each with its dtype and its number of dimensions. */
    private const TENSORS = [
        'ids' => [DType::UInt8, 1],
        'idOffsets' => [DType::Int64, 1],
        'texts' => [DType::UInt8, 1],
        'textOffsets' => [DType::Int64, 1],
        'metadata' => [DType::UInt8, 1],
        'metadataOffsets' => [DType::Int64, 1],
        'panels' => [DType::Float32, 3],
        'tail' => [DType::Float32, 2],
        'chunks' => [DType::Int64, 2],
        'terms' => [DType::Int64, 2],
    ];

    /**
     * @param StringColumn $ids each is `i` or `s` for its type, and then its text
     * @param Vectors $vectors one for each chunk
     * @param Column $chunks for each: its document's row, and its start and end in that text
     * @param Column $terms for each term of each document: the document's row, and the term's hash
     */
    private function __construct(
        private readonly StringColumn $ids,
        private readonly StringColumn $texts,
        private readonly StringColumn $metadata,
        public readonly Vectors $vectors,
        public readonly Column $chunks,
        private readonly Column $terms,
    ) {}

    public static function empty(int $dimensions): self
    {
        $strings = static fn(): StringColumn => StringColumn::of(
            Tensor::zeros([0], DType::UInt8),
            Tensor::zeros([1], DType::Int64),
        );
        $ints = static fn(int $width): Column => Column::of(Tensor::zeros([0, $width], DType::Int64));
        return new self($strings(), $strings(), $strings(), Vectors::empty($dimensions), $ints(3), $ints(2));
    }

    /** @param array<array-key, mixed> $saved */
    public static function fromSaved(array $saved): self
    {
        TypeCheck::keys($saved, self::TENSORS, 'the documents');
        $tensor = static function (string $name) use ($saved): Tensor {
            /** @var mixed $found */
            $found = $saved[$name];
            return $found instanceof Tensor && [$found->dtype(), $found->dim()] === self::TENSORS[$name]
                ? $found->detach()
                : throw new ArgumentException("the documents' {$name} are not a tensor of the right kind");
        };
        $corpus = new self(
            StringColumn::of($tensor('ids'), $tensor('idOffsets')),
            StringColumn::of($tensor('texts'), $tensor('textOffsets')),
            StringColumn::of($tensor('metadata'), $tensor('metadataOffsets')),
            Vectors::of($tensor('panels'), $tensor('tail')),
            Column::of($tensor('chunks')),
            Column::of($tensor('terms')),
        );
        $agrees =
            $corpus->count() >= 0
            && [$corpus->texts->count(), $corpus->metadata->count()] === [$corpus->count(), $corpus->count()]
            && $tensor('chunks')->shape() === [$corpus->vectors->count(), 3]
            && $tensor('terms')->size(1) === 2;
        return $agrees ? $corpus : throw new ArgumentException("the documents' tensors differ in length");
    }

    /** @return array<string, Tensor> */
    public function toSaved(): array
    {
        $strings = [...$this->ids->tensors(), ...$this->texts->tensors(), ...$this->metadata->tensors()];
        $numbers = [...$this->vectors->tensors(), $this->chunks->rows(), $this->terms->rows()];
        return array_combine(array_keys(self::TENSORS), [...$strings, ...$numbers]);
    }

    public function count(): int
    {
        return $this->ids->count();
    }

    /** @return array<array-key, int> each id's row */
    public function rowsById(): array
    {
        $rows = [];
        foreach ($this->ids->all() as $row => $id) {
            $rows[substr($id, 1)] = $row;
        }
        return $rows;
    }

    public function id(int $row): int|string
    {
        $id = $this->ids->get($row);
        return str_starts_with($id, 'i') ? (int) substr($id, 1) : substr($id, 1);
    }

    public function text(int $row, int $start = 0, ?int $end = null): string
    {
        return $this->texts->get($row, $start, $end);
    }

    /** @return array<array-key, mixed> */
    public function metadata(int $row): array
    {
        return Metadata::decode($this->metadata->get($row));
    }

    /**
     * Whether each chunk's document has a term with one of these hashes.
     *
     * @param list<int> $hashes
     */
    public function hasAny(array $hashes): Tensor
    {
        [$owners, $terms] = $this->terms->rows()->unbind(1);
        $isWanted = Tensor::zerosLike($terms, DType::Bool);
        foreach ($hashes as $hash) {
            $isWanted = $isWanted->logicalOr($terms->eq($hash));
        }
        $counts = Tensor::zeros([$this->count()], device: $terms->device())->indexAdd_(0, $owners, $isWanted->float());
        return $counts->indexSelect(0, $this->chunks->rows()->select(1, 0))->gt(0);
    }

    /**
     * @param list<Document> $documents
     * @param list<list<array{int, int}>> $spans the start and end of each document's chunks
     * @param Tensor $vectors a row for each of those chunks
     */
    public function with(array $documents, array $spans, Tensor $vectors): self
    {
        [$ids, $chunks, $terms] = [[], [], []];
        foreach ($documents as $at => $document) {
            $row = $this->count() + $at;
            $ids[] = (is_int($document->id) ? 'i' : 's') . $document->id;
            foreach ($spans[$at] as [$start, $end]) {
                array_push($chunks, $row, $start, $end);
            }
            foreach ($document->terms as $term) {
                array_push($terms, $row, $term);
            }
        }
        $matrix = static fn(array $ints, int $width): Tensor => Tensor::from($ints, DType::Int64, 'cpu')->reshape([
            intdiv(count($ints), $width),
            $width,
        ]);
        return new self(
            $this->ids->with($ids),
            $this->texts->with(array_column($documents, 'text')),
            $this->metadata->with(array_column($documents, 'metadata')),
            $this->vectors->with($vectors),
            $this->chunks->with($matrix($chunks, 3)),
            $this->terms->with($matrix($terms, 2)),
        );
    }

    /**
     * The other documents, in rows that count from 0 again.
     *
     * @param list<int> $removed rows
     */
    public function without(array $removed): self
    {
        sort($removed);
        $device = $this->chunks->rows()->device();
        $isKept = Tensor::ones([$this->count()], DType::Int64, $device)->scatter_(
            0,
            Tensor::from($removed, DType::Int64, $device),
            0,
        );
        [$kept, $newRows] = [self::places($isKept), $isKept->cumsum(0)->sub(1)];
        $keptOf = static fn(Column $table): Tensor => self::places($isKept->indexSelect(0, $table->rows()->select(
            1,
            0,
        )));
        $renumbered = static function (Column $table, Tensor $places) use ($newRows): Column {
            $rows = $table->rows()->indexSelect(0, $places);
            $owners = $newRows->indexSelect(0, $rows->select(1, 0))->unsqueeze(1);
            return Column::of(Tensor::cat([$owners, $rows[':, 1:']], 1));
        };
        $chunks = $keptOf($this->chunks);
        return new self(
            $this->ids->without($removed, $kept),
            $this->texts->without($removed, $kept),
            $this->metadata->without($removed, $kept),
            $this->vectors->kept($chunks),
            $renumbered($this->chunks, $chunks),
            $renumbered($this->terms, $keptOf($this->terms)),
        );
    }

    private static function places(Tensor $flags): Tensor
    {
        return $flags->nonzero()->select(1, 0);
    }
}
