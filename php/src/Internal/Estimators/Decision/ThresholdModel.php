<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * A classifier of two classes, and the probability from which it answers the positive one.
 *
 * @internal
 */
final class ThresholdModel implements Model
{
    /**
     * @param int $positive the class number
     * @param ?float $score what tuning expects of the threshold
     */
    public function __construct(
        public readonly Classifier $estimator,
        public readonly int $positive,
        public readonly float $threshold,
        public readonly ?float $score = null,
    ) {}

    public static function fromSaved(Saved $saved): self
    {
        [$positive, $threshold] = [$saved->count('positive'), $saved->like('threshold', 0.0)];
        Check::between('a threshold', 0, 1, ['positive' => $positive, 'threshold' => $threshold]);
        return new self(
            $saved->classifier('estimator'),
            $positive,
            $threshold,
            $saved->has('score') ? $saved->like('score', 0.0) : null,
        );
    }

    /** The number of the positive class, which is the greater of two numbers, or true, unless it is named. */
    public static function positive(string $owner, LabelEncoder $encoder, bool|int|float|string|null $posLabel): int
    {
        if (count($encoder) !== 2) {
            throw new ArgumentException("{$owner}: a threshold is for two classes, and these are {$encoder}");
        }
        if ($posLabel === null && is_string($encoder->classes[0])) {
            throw new ArgumentException("{$owner}: say which of the labels {$encoder} is positive, with posLabel");
        }
        return $posLabel === null
            ? 1
            : $encoder->positions([$posLabel])[0] ?? throw new ArgumentException(
                "{$owner}: posLabel is " . Show::value($posLabel) . ", which is not one of the labels {$encoder}",
            );
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor
    {
        return Responses::probabilities($this->estimator, $rows);
    }

    /** Each row's class number. */
    public function decide(Tensor $probabilities): Tensor
    {
        // Rounding the threshold to float32 may lower it, and a probability that equals it then falls short.
        $rounded = (float) Tensor::from($this->threshold, device: 'cpu')->item();
        $chances = $probabilities->select(1, $this->positive);
        $isPositive = $rounded < $this->threshold ? $chances->gt($rounded) : $chances->ge($rounded);
        return ($this->positive === 1 ? $isPositive : $isPositive->logicalNot())->long();
    }

    #[Override]
    public function toSaved(): array
    {
        return [
            'estimator' => $this->estimator,
            'positive' => $this->positive,
            'threshold' => $this->threshold,
            'score' => $this->score,
        ];
    }
}
