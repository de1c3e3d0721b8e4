<?php

declare(strict_types=1);

namespace Talario\Laravel;

use Talario\Dataset;
use Talario\Estimator;

/** How a named model is trained. The container builds it, and each attempt at training calls both methods. */
interface Recipe
{
    /** The rows to learn from. */
    public function dataset(): Dataset;

    /** The pipeline or estimator to fit. */
    public function estimator(): Estimator;
}
