<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Generator;
use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Support\Memory;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * One search: it walks down the chunks by score, and keeps each wanted document's best.
 *
 * @internal
 */
final class Retrieval
{
    /** How many chunks become PHP arrays at a time. */
    private const PIECE = 1024;

    /** How many scores `topk()` passes over at once if none is good enough. */
    private const BLOCK = 64;

    /** @param array<int, true> $removed the rows of documents that no longer count */
    public function __construct(
        private readonly Corpus $corpus,
        private readonly array $removed,
        private readonly Filter $filter,
    ) {}

    /** @return list<array{id: int|string, score: float, text: string, metadata: array<array-key, mixed>}> */
    public function best(Tensor $query, Similarity $similarity, int $count): array
    {
        $scores = $this->corpus->vectors->scores($query, $similarity);
        foreach ($this->filter->hashes() as $hashes) {
            $scores = $scores->where($this->corpus->hasAny($hashes), -INF);
        }
        [$hits, $seen] = [[], []];
        foreach ($this->chunks($scores, $count) as [$score, [$row, $start, $end]]) {
            if (array_key_exists($row, $seen) || array_key_exists($row, $this->removed)) {
                continue;
            }
            [$seen[$row], $metadata] = [true, $this->corpus->metadata($row)];
            if ($this->filter->accepts($metadata)) {
                $text = $this->corpus->text($row, $start, $end);
                Memory::expect(strlen($text), 'the results');
                $hits[] = [
                    'id' => $this->corpus->id($row),
                    'score' => $score,
                    'text' => $text,
                    'metadata' => $metadata,
                ];
            }
            if (count($hits) === $count) {
                break;
            }
        }
        return $hits;
    }

    /**
     * The chunks from the best down, each with its score. Sorting them all is slow, so it takes the best few, and more
     * only if those do not suffice. Equal scores keep their order, so each round extends the last.
     *
     * @return Generator<array{float, array{int, int, int}}>
     */
    private function chunks(Tensor $scores, int $count): Generator
    {
        for ($done = 0; $count > 0 && $done < count($scores); $done = $wanted) {
            $wanted = min(count($scores), max(8 * $done, 2 * min($count, count($scores))));
            [$best, $places] = self::topk($scores, $wanted);
            for ($start = $done; $start < $wanted; $start += self::PIECE) {
                $piece = $start . ':' . ($start + self::PIECE);
                /** @var list<array{int, int, int}> $chunks */
                $chunks = $this->corpus->chunks->rows()->indexSelect(0, $places[$piece])->toArray();
                /** @var float $score */
                foreach ((array) $best[$piece]->toArray() as $at => $score) {
                    if ($score === -INF) {
                        return;
                    }
                    yield [$score, $chunks[$at]];
                }
            }
        }
    }

    /**
     * The best k scores lie in the k blocks with the best maxima, so only those need to be sorted.
     *
     * @return list<Tensor> the scores, and their places
     */
    private static function topk(Tensor $scores, int $k): array
    {
        if (count($scores) < (2 * self::BLOCK * $k)) {
            return $scores->topk($k);
        }
        $blocks = F::pad($scores, [0, self::BLOCK - (count($scores) % self::BLOCK)], value: -INF)->view([
            -1,
            self::BLOCK,
        ]);
        $chosen = $blocks->amax(1)->topk($k)[1]->sort()[0];
        $places = $chosen->mul(self::BLOCK)->unsqueeze(1)->add(Tensor::arange(self::BLOCK, device: $scores->device()));
        [$best, $at] = $blocks->indexSelect(0, $chosen)->flatten()->topk($k);
        return [
            $best,
            $places
                ->flatten()
                ->indexSelect(0, $at)
                ->clampMax(count($scores) - 1),
        ];
    }
}
