<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Closure;
use Talario\Dataset;
use Talario\Pipeline;

/**
 * The scores of `train` over all held-out rows, beside those of a model that has learnt nothing.
 *
 * @internal
 */
interface Scorecard
{
    /** How many predictions are in PHP's memory at a time. */
    public const ROWS_AT_ONCE = 8192;

    public function add(Pipeline $model, Dataset $train, Dataset $test): void;

    /** @return list<list<string>> */
    public function report(): array;

    public function beatsBaseline(): bool;

    /** @return array{string, Closure(Pipeline, Dataset): float} the name of the score that columns are ranked by, and its function */
    public function measure(): array;
}
