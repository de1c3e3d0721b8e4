<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use LogicException;
use Override;
use Talario\Dataset;
use Talario\Internal\Console\Format;
use Talario\Internal\Statistics;
use Talario\Metrics;
use Talario\Pipeline;

/**
 * R² and the error. The baseline is the best constant, whose R² is 0.
 *
 * @internal
 */
final class RegressionScorecard implements Scorecard
{
    private float $squares = 0.0;
    private ?Dataset $labels = null;

    #[Override]
    public function add(Pipeline $model, Dataset $train, Dataset $test): void
    {
        $label = (string) $test->label();
        for ($start = 0; $start < count($test); $start += self::ROWS_AT_ONCE) {
            $rows = $test->slice($start, self::ROWS_AT_ONCE);
            $this->squares += count($rows) * Metrics::meanSquaredError($rows->column($label), $model->predict($rows));
        }
        $this->labels = $this->labels?->concat($test->select($label)) ?? $test->select($label);
    }

    #[Override]
    public function report(): array
    {
        [$error, $std] = $this->errors();
        return [
            ...($std > 0 ? [['R²', sprintf('%.4F', 1 - ($error / $std) ** 2)]] : []),
            ['RMS error', Format::brief($error)],
            ['baseline', Format::brief($std) . ', by always answering the mean of those rows'],
        ];
    }

    /** Labels that never vary have no R², and give no verdict. */
    #[Override]
    public function beatsBaseline(): bool
    {
        [$error, $std] = $this->errors();
        return $error < $std || $std === 0.0;
    }

    #[Override]
    public function measure(): array
    {
        return ['R²', static fn(Pipeline $model, Dataset $rows): float => $model->score($rows)];
    }

    /** @return array{float, float} the root mean squared errors of the model and of the baseline */
    private function errors(): array
    {
        $labels = $this->labels ?? throw new LogicException('no rows were scored');
        return [
            sqrt($this->squares / count($labels)),
            Statistics::moments($labels->source()->frame(), (string) $labels->label())[1],
        ];
    }
}
