<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Picks the next token from the logits: greedily, or by sampling with temperature, top-k, top-p and min-p.
 *
 * @internal
 */
final class Sampler
{
    /** Sorting the whole vocabulary is slow, and this many of the likeliest tokens nearly always add up to `topP`. */
    private const CANDIDATES = 256;

    private readonly ?Randomizer $random;

    public function __construct(
        private readonly float $temperature,
        private readonly ?int $topK,
        private readonly ?float $topP,
        ?int $seed,
        private readonly float $minP = 0.0,
    ) {
        Check::atLeast('generate', 0, ['temperature' => $temperature]);
        Check::atLeast('generate', 1, ['topK' => $topK ?? 1]);
        Check::between('generate', 0, 1, ['topP' => $topP ?? 1, 'min_p' => $minP]);
        $this->random = $this->temperature < 1e-6
            ? null
            : new Randomizer(
                new Xoshiro256StarStar($seed ?? (int) Tensor::randint(PHP_INT_MAX, [1], device: 'cpu')->item()),
            );
    }

    public function isGreedy(): bool
    {
        return $this->random === null;
    }

    public function pick(Tensor $logits): int
    {
        $random = $this->random;
        if ($random === null) {
            return (int) $logits->argmax()->item();
        }
        [$probabilities, $ids] = $this->candidates($logits->div($this->temperature));
        $probabilities = $this->minP > 0
            ? $probabilities->mul($probabilities->ge($probabilities->amax(0)->mul($this->minP)))
            : $probabilities;
        $cumulative = $probabilities->cumsum(0);
        $draw = $random->getInt(0, (1 << 24) - 1) / (1 << 24);
        $at = $cumulative->le($cumulative->select(0, -1)->mul($draw))->sum()->clampMax(count($probabilities) - 1);
        return (int) ($ids === null ? $at : $ids->indexSelect(0, $at->unsqueeze(0)))->item();
    }

    /** @return array{Tensor, ?Tensor} unnormalised probabilities, and their tokens, or null for the whole vocabulary */
    private function candidates(Tensor $logits): array
    {
        if ($this->topK !== null) {
            [$best, $ids] = $logits->topk(min($this->topK, count($logits)));
            return [$this->nucleus($best->softmax(0)), $ids];
        }
        $probabilities = $logits->softmax(0);
        if ($this->topP === null || $this->topP === 1.0) {
            return [$probabilities, null];
        }
        [$best, $ids] = $probabilities->topk(min(self::CANDIDATES, count($logits)));
        [$best, $ids] = $best->sum()->item() > $this->topP
            ? [$best, $ids]
            : $probabilities->sort(descending: true, stable: true);
        return [$this->nucleus($best), $ids];
    }

    /** Keeps the fewest of these descending probabilities that add up to `topP`, and zeroes the rest. */
    private function nucleus(Tensor $probabilities): Tensor
    {
        return $this->topP === null
            ? $probabilities
            : $probabilities->mul($probabilities->cumsum(0)->sub($probabilities)->le($this->topP));
    }
}
