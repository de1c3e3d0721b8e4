<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Tensor;

/**
 * Whisper writes each segment as a start time, its text and an end time. A time is a token that counts the encoder's
 * steps from the start of the window. This class holds the model to that form, and reads it.
 *
 * @internal
 */
final class Timestamps
{
    /** The token of time 0. */
    private readonly int $zero;

    /** @param int $endId the token that ends a text. Those below it are text. */
    public function __construct(
        private readonly SpeechConfig $config,
        private readonly int $endId,
    ) {
        $this->zero = $config->noTimestampsId + 1;
    }

    /**
     * Bans the tokens that would break the form.
     *
     * @param list<int> $ids the tokens generated so far
     */
    public function constrain(Tensor $scores, array $ids): Tensor
    {
        [$firstText, $firstTime, $lastTime] = $this->allowed($ids);
        $tokens = Tensor::arange(count($scores), device: $scores->device());
        $isText = $tokens->ge($firstText)->logicalAnd($tokens->lt($this->config->noTimestampsId));
        $isTime = $tokens->ge($firstTime)->logicalAnd($tokens->le($lastTime));
        $scores = $scores->where($isText->logicalOr($isTime), -INF);
        // The chance of a time is spread over many tokens, so they compete with the best other token as one.
        $timeWins = $scores["{$this->zero}:"]->logsumexp(0)->gt($scores[":{$this->zero}"]->amax());
        return $scores->maskedFill($isText->logicalAnd($timeWins), -INF);
    }

    /**
     * Splits a window's tokens into segments. If the window ends within one, that is left for the next window.
     *
     * @param list<int> $ids
     * @return array{list<array{int, ?int, list<int>}>, ?int} each segment's start, end and text tokens; and the time at
     *     which the next window starts. Null stands for the end of the window.
     */
    public function split(array $ids): array
    {
        [$segments, $first] = [[], 0];
        foreach ($this->ends($ids) as $at) {
            $text = $this->text(array_slice($ids, $first, $at - $first));
            $segments[] = [max(0, $ids[$first] - $this->zero), $ids[$at] - $this->zero, $text];
            $first = $at + 1;
        }
        if ($segments === []) {
            $end = $this->lastTime($ids) ?? $this->zero;
            return [[[0, $end === $this->zero ? null : $end - $this->zero, $this->text($ids)]], null];
        }
        $end = $ids[$first - 1] - $this->zero;
        // Starting again at time 0 would never finish.
        return [$segments, $first === count($ids) || $end === 0 ? null : $end];
    }

    /**
     * @param list<int> $ids
     * @return list<int> the places of the times that end a segment: those before another time, and then a last one
     */
    private function ends(array $ids): array
    {
        $isBeforeTime = fn(int $at): bool => $this->isTime($ids, $at) && $this->isTime($ids, $at + 1);
        [$ends, $last] = [array_values(array_filter(array_keys($ids), $isBeforeTime)), count($ids) - 1];
        return (
            $ends !== [] && $this->isTime($ids, $last) && !$this->isTime($ids, $last - 1) ? [...$ends, $last] : $ends
        );
    }

    /**
     * @param list<int> $ids
     * @return array{int, int, int} the lowest token that may come next, and the lowest and highest time
     */
    private function allowed(array $ids): array
    {
        [$last, $all] = [count($ids) - 1, PHP_INT_MAX];
        $time = $this->lastTime($ids) ?? $this->zero;
        $latestFirst = $this->config->maxFirstTime;
        return match (true) {
            $ids === [] => [$this->zero, $this->zero, $latestFirst === null ? $all : $this->zero + $latestFirst],
            // Within a segment: more text, or a later time to end it.
            !$this->isTime($ids, $last) => [0, $time + 1, $all],
            // After a start time: text.
            $last === 0 || $this->isTime($ids, $last - 1) => [0, $all, $all],
            // After an end time: the next start time, or the end token.
            default => [$this->endId, $time, $all],
        };
    }

    /** @param list<int> $ids */
    private function isTime(array $ids, int $at): bool
    {
        return ($ids[$at] ?? 0) >= $this->zero;
    }

    /** @param list<int> $ids */
    private function lastTime(array $ids): ?int
    {
        $times = array_filter($ids, fn(int $id): bool => $id >= $this->zero);
        return array_pop($times);
    }

    /**
     * @param list<int> $ids
     * @return list<int>
     */
    private function text(array $ids): array
    {
        return array_values(array_filter($ids, fn(int $id): bool => $id < $this->endId));
    }
}
