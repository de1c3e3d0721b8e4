<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Stands in for the `Vectorizer` where documents come with their vectors.
 *
 * @internal
 */
final class GivenVectors
{
    /** @var array<int, Tensor> By the object id of their document. */
    private array $rows = [];

    /**
     * @param list<Document> $documents
     * @param list<array<array-key, mixed>> $vectors one for each
     */
    public function __construct(
        array $documents,
        array $vectors,
        private readonly int $dimensions,
        private readonly Similarity $similarity,
    ) {
        foreach ($documents as $at => $document) {
            $subject = 'the vector of document ' . Show::value($document->id);
            $row = Tensor::from([TypeCheck::floats($vectors[$at], $subject)], DType::Float32);
            if ($row->size(1) !== $dimensions || !is_finite((float) $row->sum()->item())) {
                throw new ArgumentException("{$subject} must be {$dimensions} finite numbers, as the embedder's are");
            }
            $this->rows[spl_object_id($document)] = $row;
        }
    }

    /**
     * @param list<Document> $documents
     * @return array{list<list<array{int, int}>>, Tensor} each one's whole text as its chunk, and its row
     */
    public function documents(array $documents): array
    {
        $spans = array_map(static fn(Document $document): array => [[0, strlen($document->text)]], $documents);
        $rows = array_map(fn(Document $document): Tensor => $this->rows[spl_object_id($document)], $documents);
        return [$spans, $this->similarity->prepare(Tensor::cat([Tensor::zeros([0, $this->dimensions]), ...$rows]))];
    }
}
