<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Pretrained\Embedder;
use Talario\Tensor;

/**
 * How an index turns queries and documents into vectors: its embedder, its prompts and the size of its chunks.
 *
 * @internal
 */
final class Vectorizer
{
    /** @param Embedder|array<array-key, mixed> $embedder a loaded index keeps the saved form until it must embed a text */
    public function __construct(
        private Embedder|array $embedder,
        public readonly Similarity $similarity,
        private readonly ?int $chunkSize,
        private readonly ?string $queryPrompt,
        private readonly ?string $documentPrompt,
    ) {
        Check::atLeast('Index', 1, ['chunkSize' => $chunkSize ?? 1]);
    }

    /** @param array<array-key, mixed> $saved */
    public static function fromSaved(array $saved): self
    {
        $example = [
            'embedder' => [],
            'similarity' => '',
            'chunkSize' => null,
            'queryPrompt' => null,
            'documentPrompt' => null,
        ];
        /** @var array{embedder: array<mixed>, similarity: string, chunkSize: ?int, queryPrompt: ?string, documentPrompt: ?string} $saved */
        $saved = TypeCheck::like($saved, $example, 'an index');
        $similarity = Similarity::from($saved['similarity']);
        return new self(
            $saved['embedder'],
            $similarity,
            $saved['chunkSize'],
            $saved['queryPrompt'],
            $saved['documentPrompt'],
        );
    }

    /** @return array<string, mixed> */
    public function toSaved(): array
    {
        return [
            'embedder' => is_array($this->embedder) ? $this->embedder : EmbedderStore::pack($this->embedder),
            'similarity' => $this->similarity->value,
            'chunkSize' => $this->chunkSize,
            'queryPrompt' => $this->queryPrompt,
            'documentPrompt' => $this->documentPrompt,
        ];
    }

    public function embedder(): Embedder
    {
        return $this->embedder = is_array($this->embedder) ? EmbedderStore::unpack($this->embedder) : $this->embedder;
    }

    public function query(string $text): Tensor
    {
        return $this->embedder()->embed($text, prompt: $this->queryPrompt ?? $this->embedder()->prompt('query'));
    }

    /**
     * @param list<Document> $documents
     * @return array{list<list<array{int, int}>>, Tensor} the start and end of each one's chunks, and a row for each chunk
     */
    public function documents(array $documents): array
    {
        [$embedder, $spans, $chunks] = [$this->embedder(), [], []];
        $prompt = $this->documentPrompt ?? $embedder->prompt('document', 'passage', 'corpus');
        foreach ($documents as $at => $document) {
            $spans[] = $embedder->chunks($document->text, $this->chunkSize, $prompt);
            foreach ($spans[$at] as [$start, $end]) {
                $chunks[] = substr($document->text, $start, $end - $start);
            }
        }
        return [$spans, $this->similarity->prepare($embedder->embed($chunks, prompt: $prompt))];
    }
}
