<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Explainable;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\BaseEstimator;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Estimators\Trees\FittedTrees;
use Talario\Internal\Estimators\Trees\Forest;
use Talario\Internal\Estimators\Trees\TreeModel;
use Talario\Internal\Statistics;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;
use Talario\Internal\Trees;
use Talario\Tensor;

/**
 * Finds outliers: the rows that random splits set apart soonest. It takes text, dates and missing cells as they are, and
 * ignores a dataset's label.
 *
 * @extends BaseEstimator<TreeModel, null>
 */
final class IsolationForest extends BaseEstimator implements Explainable
{
    /** What 'auto' stands for. */
    private const MAX_SAMPLES = 256;
    private const OFFSET = -0.5;

    /**
     * @param int|float|string $maxSamples the rows that each tree draws: 'auto' for 256, a count, or as a float, a share
     * @param float|string $contamination the share of the training rows that are outliers, or 'auto'
     * @param int|float $maxFeatures the columns that each tree draws: a count, or as a float, a share
     */
    public function __construct(
        public readonly int $nEstimators = 100,
        public readonly int|float|string $maxSamples = 'auto',
        public readonly float|string $contamination = 'auto',
        public readonly int|float $maxFeatures = 1.0,
        public readonly bool $bootstrap = false,
        public readonly ?int $randomState = null,
    ) {
        $owner = 'IsolationForest';
        Check::between($owner, 1, Check::MAX_SIZE, ['nEstimators' => $nEstimators]);
        is_string($maxSamples)
            ? Check::oneOf($owner, 'maxSamples', $maxSamples, ['auto'])
            : Forest::checkAmount($owner, 'maxSamples', $maxSamples);
        Forest::checkAmount($owner, 'maxFeatures', $maxFeatures);
        if (is_string($contamination) ? $contamination !== 'auto' : !($contamination > 0 && $contamination <= 0.5)) {
            throw new ArgumentException(
                "{$owner}: contamination must be 'auto', or above 0 and at most 0.5, not "
                    . Show::value($contamination),
            );
        }
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return $this->learn($data, $this->isolate(...));
    }

    /** @return array<array-key, int> -1 for an outlier, and 1 for any other row */
    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        return array_map(static fn(float $margin): int => $margin < 0 ? -1 : 1, $this->decisionFunction($samples));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, float> from -1 to 0. The lower, the more unusual the row is.
     */
    public function scoreSamples(Dataset|Tensor|iterable $samples): array
    {
        return $this->fitted()->predict($samples, self::negated(...));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, float> the scores minus the offset, so that an outlier's is below 0
     */
    public function decisionFunction(Dataset|Tensor|iterable $samples): array
    {
        $offset = $this->offset();
        return array_map(static fn(float $score): float => $score - $offset, $this->scoreSamples($samples));
    }

    /** The score below which a row is an outlier. */
    public function offset(): float
    {
        return $this->fitted()->model->offset ?? self::OFFSET;
    }

    /** The mean of `scoreSamples()`. */
    #[Override]
    public function score(Dataset $data): float
    {
        return array_sum($this->scoreSamples($this->expectRows($data))) / count($data);
    }

    /** Exact TreeSHAP, of the logarithm of the negated score. A column that makes a row unusual adds to that. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        return (new FittedTrees($this->fitted()))->explain($samples, $class);
    }

    /** @return array<array-key, list<int|float|string>> the known categories of each column that the trees use */
    public function categories(): array
    {
        return (new FittedTrees($this->fitted()))->categories();
    }

    #[Override]
    protected function target(Dataset $data, mixed $known): null
    {
        return null;
    }

    #[Override]
    protected function savedTarget(Saved $saved): null
    {
        return null;
    }

    #[Override]
    protected function savedModel(Saved $saved, mixed $target): TreeModel
    {
        return TreeModel::fromSaved($saved);
    }

    private function isolate(Dataset $data): TreeModel
    {
        $samples = TreeModel::samples($this->expectRows($data, 2));
        $trees = Trees::isolate($samples, [
            ...Constructor::argumentsOf($this),
            'maxSamples' => is_string($this->maxSamples)
                ? self::MAX_SAMPLES
                : Forest::rows($this->maxSamples, count($data)),
            'seed' => Seeded::run($this->randomState, Splitter::randomSeed(...)),
        ]);
        if (is_string($this->contamination)) {
            return new TreeModel($trees);
        }
        [$least] = Statistics::quantiles(Trees::predictColumn($trees, $samples, 'score'), 'score', [
            1 - $this->contamination,
        ]);
        return new TreeModel($trees, -$least);
    }

    /**
     * @param list<float> $scores
     * @return list<float>
     */
    private static function negated(array $scores): array
    {
        return array_map(static fn(float $score): float => -$score, $scores);
    }
}
