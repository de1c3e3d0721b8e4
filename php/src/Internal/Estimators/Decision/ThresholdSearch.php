<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Talario\Exception\ArgumentException;
use Talario\Internal\Scores;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Finds the threshold whose score, averaged over some folds, is highest.
 *
 * @internal
 */
final class ThresholdSearch
{
    private const OWNER = 'TunedThresholdClassifier';

    /** The cells of the confusion matrix, in the order of the extension's gains. */
    private const OUTCOMES = ['trueNegative', 'falsePositive', 'falseNegative', 'truePositive'];

    private const MAX_THRESHOLDS = 100_000;

    /** @var string|list<float> */
    private readonly string|array $objective;

    /**
     * @param ?array<array-key, mixed> $costs
     * @param int|array<array-key, mixed> $thresholds
     */
    public function __construct(
        ?string $scoring,
        ?array $costs,
        private readonly int|array $thresholds,
    ) {
        if ($scoring !== null && $costs !== null) {
            throw new ArgumentException(self::OWNER . ': give scoring or costs, not both');
        }
        $scoring ??= 'balanced_accuracy';
        Check::oneOf(self::OWNER, 'scoring', $scoring, ['balanced_accuracy', 'f1', 'accuracy']);
        $this->objective = match (true) {
            $costs !== null => self::gains($costs),
            $scoring === 'accuracy' => [1.0, 0.0, 0.0, 1.0],
            default => $scoring,
        };
        $count = is_int($thresholds) ? $thresholds : count($thresholds);
        Check::between(self::OWNER, 2, self::MAX_THRESHOLDS, ['the number of thresholds' => $count]);
        foreach (is_int($thresholds)
            ? []
            : TypeCheck::floats($thresholds, self::OWNER . ': thresholds') as $threshold) {
            Check::between(self::OWNER, 0, 1, ['a threshold' => $threshold]);
        }
    }

    /**
     * @param non-empty-list<array{Tensor, Tensor}> $folds whether each row is positive, and its probability of that
     * @return array{float, float} the best threshold and its score
     */
    public function best(array $folds): array
    {
        $candidates = $this->candidates(Tensor::cat(array_values(array_column($folds, 1))));
        $totals = array_fill(0, count($candidates), 0.0);
        foreach ($folds as [$actual, $chances]) {
            foreach ($this->scores($actual, $chances, $candidates) as $at => $score) {
                $totals[$at] += $score;
            }
        }
        $best = (int) array_search(max([-INF, ...$totals]), $totals, true);
        return [$candidates[$best], $totals[$best] / count($folds)];
    }

    /**
     * As in scikit-learn, a fold is scored over its own range of probabilities, and that curve is interpolated.
     *
     * @param list<float> $candidates
     * @return list<float>
     */
    private function scores(Tensor $actual, Tensor $chances, array $candidates): array
    {
        $own = $this->candidates($chances);
        $scores = Scores::objective($actual, $chances, $own, $this->objective);
        /** @var list<float> */
        return $own === $candidates ? $scores : Scores::interpolate($own, $scores, $candidates)->toArray();
    }

    /** @return list<float> */
    private function candidates(Tensor $chances): array
    {
        if (is_array($this->thresholds)) {
            return TypeCheck::floats($this->thresholds, 'thresholds');
        }
        [$least, $most, $steps] = [
            (float) $chances->amin()->item(),
            (float) $chances->amax()->item(),
            $this->thresholds - 1,
        ];
        $at = static fn(int $step): float => $least + ((($most - $least) * $step) / $steps);
        return [...array_map($at, range(0, $steps - 1)), $most];
    }

    /**
     * @param array<array-key, mixed> $costs
     * @return list<float>
     */
    private static function gains(array $costs): array
    {
        $none = array_fill_keys(self::OUTCOMES, 0.0);
        foreach (array_keys($costs) as $outcome) {
            Check::oneOf(self::OWNER, 'a key of costs', (string) $outcome, self::OUTCOMES);
        }
        $costs = TypeCheck::floats(TypeCheck::like($costs + $none, $none, self::OWNER . ': costs'), 'costs');
        if (!is_finite(array_sum($costs)) || $costs[1] <= $costs[0] || $costs[2] <= $costs[3]) {
            throw new ArgumentException(self::OWNER
            . ': falsePositive and falseNegative must each cost more than the right answer, and be finite');
        }
        return array_map(static fn(float $cost): float => -$cost, $costs);
    }
}
