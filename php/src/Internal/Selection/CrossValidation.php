<?php

declare(strict_types=1);

namespace Talario\Internal\Selection;

use Closure;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Pipeline;
use Talario\Tensor;

/**
 * Scores any number of estimators on the same folds.
 *
 * @internal
 */
final class CrossValidation
{
    public readonly Dataset $data;

    /** @var Closure(Estimator, Dataset): float */
    private readonly Closure $scorer;

    private readonly int $seed;

    /** @param int|iterable<mixed> $cv a number of folds, or pairs of training and test sets */
    public function __construct(
        public readonly string $method,
        Dataset $data,
        private readonly int|iterable $cv,
        callable|string|null $scoring,
        public readonly ?int $randomState,
        string|Tensor|null $groups,
        ?string $time,
    ) {
        if (is_int($cv)) {
            Check::between($method, 2, count($data), ['cv' => $cv]);
        } elseif (($groups ?? $time) !== null) {
            throw new ArgumentException("{$method}: cv has the folds already, so groups and time cannot decide them");
        }
        $this->data = $data->keyed($method, $groups, $time);
        $this->scorer = Scorer::of($method, $scoring);
        $this->seed = $randomState ?? (is_int($cv) ? Splitter::randomSeed() : 0);
    }

    public static function classifies(Estimator $estimator): bool
    {
        return $estimator instanceof Pipeline
            ? self::classifies($estimator->estimator())
            : $estimator instanceof Classifier;
    }

    /** @return list<float> the score of a copy on each fold */
    public function scores(Estimator $estimator): array
    {
        $stratify = self::classifies($estimator) && $this->data->splitKeys()?->time() === null;
        $folds = is_int($this->cv) ? $this->data->folds($this->cv, $this->seed, $stratify) : $this->cv;
        return Seeded::run($this->randomState, function () use ($estimator, $folds): array {
            $scores = [];
            /** @var mixed $fold */
            foreach ($folds as $fold) {
                [$train, $test] = TypeCheck::like($fold, [$this->data, $this->data], "{$this->method}: a fold");
                $scores[] = ($this->scorer)((clone $estimator)->fit($train), $test);
            }
            return $scores;
        });
    }

    /**
     * @param list<float> $values
     * @return array{mean: float, std: float}
     */
    public static function summary(array $values): array
    {
        $mean = array_sum($values) / count($values);
        $squares = array_map(static fn(float $value): float => ($value - $mean) ** 2, $values);
        return ['mean' => $mean, 'std' => sqrt(array_sum($squares) / count($values))];
    }
}
