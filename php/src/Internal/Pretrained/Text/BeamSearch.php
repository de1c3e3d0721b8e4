<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Beam search, by transformers' rules. It extends the likeliest few texts (the beams) token by token, and returns the
 * finished text with the best score: its log-probability divided by its length to the power of `lengthPenalty`.
 *
 * @internal
 * @phpstan-type Beam array{ids: list<int>, score: float, parent: int}
 * @mago-expect lint:cyclomatic-complexity It is one algorithm, with three rules for stopping.
 */
final class BeamSearch
{
    /** Each step sorts the scores of every token of every beam. */
    public const MAX_BEAMS = 128;

    /**
     * @param bool|'never' $earlyStopping when to stop once `$beams` texts are finished: at once (true), when no beam
     *     would beat them at its present length (false), or when none could at any length ('never')
     */
    public function __construct(
        private readonly int $beams,
        private readonly float $lengthPenalty = 1.0,
        private readonly bool|string $earlyStopping = false,
    ) {
        Check::between('generate', 1, self::MAX_BEAMS, ['numBeams' => $beams]);
        Check::between('generate', -100, 100, ['lengthPenalty' => $lengthPenalty]);
    }

    /**
     * @param ?Closure(list<int>): bool $isComplete whether these new tokens end a text, though the last is no end token
     * @return list<int> the new tokens, without the end token
     */
    public function run(Generation $generation, ?Closure $isComplete = null): array
    {
        return $generation->withContext(
            fn(DecodingContext $context): array => $this->search($generation, $context, $isComplete),
        );
    }

    /**
     * @param ?Closure(list<int>): bool $isComplete
     * @return list<int>
     */
    private function search(Generation $generation, DecodingContext $context, ?Closure $isComplete): array
    {
        [$running, $finished] = [[['ids' => [], 'score' => 0.0, 'parent' => 0]], []];
        for ($length = 1; $length <= $generation->maxNewTokens; $length++) {
            $candidates = $this->candidates($generation, $context, $running);
            [$running, $ended] = $this->sift($generation, $candidates, $length, $isComplete);
            $finished = [...$finished, ...$ended];
            usort($finished, static fn(array $a, array $b): int => $b['score'] <=> $a['score']);
            $finished = array_slice($finished, 0, $this->beams);
            $worst = $finished[$this->beams - 1]['score'] ?? null;
            if ($running === [] || !$this->mayImprove($running[0]['score'], $worst, $length, $generation)) {
                break;
            }
        }
        return $finished[0]['ids'] ?? [];
    }

    /**
     * @param list<Beam> $candidates each of `$length` tokens
     * @param ?Closure(list<int>): bool $isComplete
     * @return array{list<Beam>, list<array{ids: list<int>, score: float}>} those that go on, and the texts that ended
     */
    private function sift(Generation $generation, array $candidates, int $length, ?Closure $isComplete): array
    {
        [$running, $ended] = [[], []];
        foreach ($candidates as $rank => $beam) {
            $hasEnd = in_array($beam['ids'][$length - 1], $generation->endIds, true);
            $isCut = $length === $generation->maxNewTokens || $isComplete !== null && $isComplete($beam['ids']);
            if (!$hasEnd && !$isCut) {
                $running[] = $beam;
            } elseif ($rank < $this->beams) {
                $ids = $hasEnd ? array_slice($beam['ids'], 0, -1) : $beam['ids'];
                $ended[] = ['ids' => $ids, 'score' => $beam['score'] / ($length ** $this->lengthPenalty)];
            }
        }
        return [array_slice($running, 0, $this->beams), $ended];
    }

    /**
     * The likeliest extensions of the beams by one token, best first. There are enough to go on even if each beam ends.
     *
     * @param non-empty-list<Beam> $running
     * @return list<Beam>
     */
    private function candidates(Generation $generation, DecodingContext $context, array $running): array
    {
        // A forced token leaves fewer beams, and another number of them would need another graph.
        $all = array_pad($running, $this->beams, $running[0]);
        $last = array_map(static fn(array $beam): int => $beam['ids'][count($beam['ids']) - 1] ?? 0, $all);
        $logits = $running[0]['ids'] === []
            ? $context->start([$generation->prompt])
            : $context->step($last, array_column($all, 'parent'));
        [$rows, $scores] = [$logits->logSoftmax(1), []];
        foreach ($running as $at => $beam) {
            $scores[] = ($generation->process)($rows[$at], [...$generation->prompt, ...$beam['ids']])->add(
                $beam['score'],
            );
        }
        [$scores, $vocabulary] = [Tensor::cat($scores), $logits->size(1)];
        $best = $scores->topk(min(count($scores), $this->beams * max(2, 1 + count($generation->endIds))));
        /** @var array{list<int>, list<float>} $found */
        $found = [$best[1]->toArray(), $best[0]->toArray()];
        $candidates = [];
        foreach (array_filter(array_combine($found[0], $found[1]), is_finite(...)) as $at => $score) {
            $parent = intdiv($at, $vocabulary);
            $candidates[] = [
                'ids' => [...$running[$parent]['ids'], $at % $vocabulary],
                'score' => $score,
                'parent' => $parent,
            ];
        }
        return $candidates;
    }

    /** @param ?float $worst the score of the worst finished text that is kept, or null while there is room for more */
    private function mayImprove(float $best, ?float $worst, int $length, Generation $generation): bool
    {
        $length = $this->earlyStopping === 'never' && $this->lengthPenalty > 0 ? $generation->maxNewTokens : $length;
        return $worst === null || $this->earlyStopping !== true && ($best / ($length ** $this->lengthPenalty)) > $worst;
    }
}
