<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Override;
use Talario\Optim\Adam;

/**
 * Adam that leaves alone the rows that a sparse gradient lacks. Unlike `SparseAdam`, it has weight decay, and takes
 * dense gradients too.
 *
 * @internal
 */
final class LazyAdam extends Adam
{
    #[Override]
    protected static function updatesRows(array $settings): bool
    {
        return true;
    }
}
