<?php

declare(strict_types=1);

namespace Talario\Internal\Transformers;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\Pipeline;
use Talario\Transformer;

/**
 * Which of a pipeline's input columns each of its features was made from.
 *
 * @internal
 */
final class Origins
{
    /** @var array<array-key, array-key> by feature, for those that have new names */
    private array $origins = [];

    /**
     * @param ?array<array-key, mixed> $columns the input's, as keys, if they have names
     * @param list<Transformer> $transformers
     */
    public function __construct(
        private readonly ?array $columns,
        array $transformers,
    ) {
        array_map($this->follow(...), $transformers);
    }

    /**
     * @param array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>} $explanation
     * @return array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>}
     */
    public function regroup(array $explanation): array
    {
        $sums = array_fill_keys(array_keys($this->columns ?? []), 0.0);
        foreach ($explanation['contributions'] as $feature => $contribution) {
            $column = $this->origins[$feature] ?? $feature;
            $sums[$column] = ($sums[$column] ?? 0.0) + $contribution;
        }
        $explanation['contributions'] = $sums;
        return $explanation;
    }

    private function follow(Transformer $step): void
    {
        if ($step instanceof Pipeline) {
            array_map($this->follow(...), $step->transformers());
            return;
        }
        $made = ($step instanceof ColumnTransformer ? $step->origins() : null) ?? throw new ArgumentException(
            'Pipeline: '
            . Show::className($step)
            . ' may mix columns, so contributions cannot be traced back through it; '
            . 'for those of the features, use estimator()->explain() on what transform() gives',
        );
        $this->origins =
            array_map(fn(int|string $from): int|string => $this->origins[$from] ?? $from, $made) + $this->origins;
    }
}
