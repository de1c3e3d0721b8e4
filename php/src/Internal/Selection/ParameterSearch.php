<?php

declare(strict_types=1);

namespace Talario\Internal\Selection;

use Closure;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Progress;
use Talario\ModelSelection\SearchResult;

/**
 * Cross-validates each candidate, and fits the best on all the rows.
 *
 * @internal
 * @psalm-type Trial = array{params: array<array-key, mixed>, mean: float, std: float, scores: list<float>, seconds: float, error: ?string}
 * @mago-expect lint:cyclomatic-complexity Progress has two forms, and a candidate may fail.
 */
final class ParameterSearch
{
    /** @var Closure(array<array-key, mixed>): mixed */
    private readonly Closure $make;

    /** @var bool|Closure(int, int, Trial): mixed */
    private readonly bool|Closure $progress;

    /**
     * @param callable(array<array-key, mixed>): mixed $make
     * @param bool|callable(int, int, Trial): mixed $progress
     */
    public function __construct(
        private readonly CrossValidation $validation,
        callable $make,
        bool|callable $progress,
    ) {
        [$this->make, $this->progress] = [$make(...), is_bool($progress) ? $progress : $progress(...)];
    }

    /** @param list<array<array-key, mixed>> $candidates */
    public function run(array $candidates, bool $refit): SearchResult
    {
        // All are made first, so that a wrong setting throws before any time is spent.
        $estimators = array_map($this->estimator(...), $candidates);
        $trials = $this->trials($estimators, $candidates);
        $means = array_map(
            static fn(float $mean): float => is_nan($mean) ? -INF : $mean,
            array_column($trials, 'mean'),
        );
        uksort($trials, static fn(int $a, int $b): int => $means[$b] <=> $means[$a]);
        $best = (int) array_key_first($trials);
        if (is_nan($trials[$best]['mean'])) {
            throw new ArgumentException(
                "{$this->validation->method}: no candidate has a score: "
                . ($trials[$best]['error'] ?? 'it is not a number'),
            );
        }
        $fit = fn(): Estimator => $estimators[$best]->fit($this->validation->data);
        return new SearchResult(
            array_values($trials),
            $refit ? Seeded::run($this->validation->randomState, $fit) : $estimators[$best],
        );
    }

    /**
     * @param list<Estimator> $estimators
     * @param list<array<array-key, mixed>> $candidates
     * @return array<int, Trial>
     */
    private function trials(array $estimators, array $candidates): array
    {
        [$trials, $best, $showsBar] = [[], -INF, $this->progress === true];
        try {
            foreach ($estimators as $at => $estimator) {
                if ($showsBar) {
                    Progress::show(
                        $this->validation->method,
                        $at,
                        count($estimators),
                        is_finite($best) ? sprintf('best %.4h', $best) : '',
                    );
                }
                $trial = $this->trial($estimator, $candidates[$at]);
                [$trials[], $best] = [$trial, $trial['mean'] > $best ? $trial['mean'] : $best];
                if ($this->progress instanceof Closure) {
                    ($this->progress)($at + 1, count($estimators), $trial);
                }
            }
        } finally {
            if ($showsBar) {
                Progress::clear();
            }
        }
        return $trials;
    }

    /**
     * Settings that diverge, or do not suit the rows, lose with their error. Other failures end the search.
     *
     * @param array<array-key, mixed> $params
     * @return Trial
     */
    private function trial(Estimator $estimator, array $params): array
    {
        [$start, $scores, $error] = [hrtime(true), [], null];
        try {
            $scores = $this->validation->scores($estimator);
        } catch (ArgumentException|NonFiniteException $failure) {
            $error = $failure->getMessage();
        }
        ['mean' => $mean, 'std' => $std] = CrossValidation::summary($scores === [] ? [NAN] : $scores);
        $seconds = (float) (hrtime(true) - $start) / 1e9;
        return [
            'params' => $params,
            'mean' => $mean,
            'std' => $std,
            'scores' => $scores,
            'seconds' => $seconds,
            'error' => $error,
        ];
    }

    /** @param array<array-key, mixed> $params */
    private function estimator(array $params): Estimator
    {
        /** @var mixed $estimator */
        $estimator = ($this->make)($params);
        // Candidates may share a step, such as a scaler, which the clone parts.
        return $estimator instanceof Estimator
            ? clone $estimator
            : throw new ArgumentException(
                "{$this->validation->method}: the function must return an estimator, not " . get_debug_type($estimator),
            );
    }
}
