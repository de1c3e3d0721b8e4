<?php

declare(strict_types=1);

namespace Talario\ModelSelection;

use Override;
use Stringable;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Internal\Support\Show;

/** What a grid or random search found. Echo it for a table. */
final class SearchResult implements Stringable
{
    /** @var array<array-key, mixed> */
    public readonly array $bestParams;

    /** The best mean over the folds. Being the best of many, it flatters a little. */
    public readonly float $bestScore;

    /**
     * @internal
     * @param list<array{params: array<array-key, mixed>, mean: float, std: float, scores: list<float>, seconds: float, error: ?string}> $results
     *     for each candidate, the best first
     * @param Estimator $bestEstimator fitted on all the rows, unless `refit` was false
     */
    public function __construct(
        public readonly array $results,
        public readonly Estimator $bestEstimator,
    ) {
        [$this->bestParams, $this->bestScore] = [$results[0]['params'], $results[0]['mean']];
    }

    /** A row for each candidate, the best first: its settings as `param_NAME`, and its scores. */
    public function table(): Dataset
    {
        [$rows, $types] = [[], []];
        $hasErrors = array_filter(array_column($this->results, 'error')) !== [];
        foreach ($this->results as $at => $result) {
            $row = [
                'rank' => $at + 1,
                'mean' => $result['mean'],
                'std' => $result['std'],
                'seconds' => $result['seconds'],
            ];
            /** @var mixed $value */
            foreach ($result['params'] as $name => $value) {
                // One setting may have values of several types, which only text can hold.
                $row["param_{$name}"] = is_string($value) ? $value : Show::value($value);
                $types["param_{$name}"] = 'string';
            }
            $rows[] = $row + ($hasErrors ? ['error' => $result['error']] : []);
        }
        return Dataset::fromRows($rows, types: $types + ($hasErrors ? ['error' => 'string'] : []));
    }

    #[Override]
    public function __toString(): string
    {
        return (string) $this->table();
    }
}
