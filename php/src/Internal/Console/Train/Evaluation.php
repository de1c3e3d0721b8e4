<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Closure;
use Talario\Dataset;
use Talario\Internal\Console\Format;
use Talario\Pipeline;

/**
 * Fits the model of `train` on each training set, and scores it on the rows that were held out.
 *
 * @internal
 */
final class Evaluation
{
    /** The first model, and the rows that it was scored on. With nothing held out, there are none. */
    public readonly Pipeline $model;
    public readonly Dataset $rows;

    public readonly Scorecard $card;

    /** @var list<int> The size of each test set. */
    private array $sizes = [];

    /**
     * @param ?ClassShares $classes null for a regression
     * @param Closure(Dataset): Pipeline $fit
     */
    public function __construct(
        private readonly Dataset $data,
        Holdout $holdout,
        ?ClassShares $classes,
        private readonly Closure $fit,
    ) {
        $this->card = $classes === null ? new RegressionScorecard() : new ClassificationScorecard($classes);
        $first = null;
        foreach ($holdout->pairs() as [$train, $test]) {
            $model = $fit($train);
            $this->card->add($model, $train, $test);
            $this->sizes[] = count($test);
            $first ??= [$model, $test];
        }
        [$this->model, $this->rows] = $first ?? [$fit($data), $data->head(0)];
    }

    public function beatsBaseline(): bool
    {
        return $this->sizes === [] || $this->card->beatsBaseline();
    }

    public function finalModel(): Pipeline
    {
        return $this->refits() ? ($this->fit)($this->data) : $this->model;
    }

    public function trainedOn(): string
    {
        return $this->refits()
            ? Format::count(count($this->data), 'row') . ', which is all of them, once it was scored'
            : Format::count(count($this->data) - array_sum($this->sizes), 'row');
    }

    /** @return list<list<string>> */
    public function report(SplitPlan $plan): array
    {
        $folds = count($this->sizes) > 1 ? ', in ' . count($this->sizes) . ' folds' : '';
        return (
            $this->sizes === []
                ? []
                : [
                    ...$plan->report(),
                    ['held out', Format::count(array_sum($this->sizes), 'row') . $folds],
                    ...$this->card->report(),
                ]
        );
    }

    /** Rows that are held out by group or by time are unlike the others, so the model to keep learns from them too. */
    private function refits(): bool
    {
        return $this->sizes !== [] && $this->data->splitKeys() !== null;
    }
}
