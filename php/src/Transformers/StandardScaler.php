<?php

declare(strict_types=1);

namespace Talario\Transformers;

use Override;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Transformers\Scaler;

/** Gives columns of numbers a mean of 0 and a variance of 1. */
final class StandardScaler extends Scaler
{
    /** @param string|list<int|string>|null $columns */
    public function __construct(
        string|array|null $columns = null,
        public readonly bool $withMean = true,
        public readonly bool $withStd = true,
    ) {
        parent::__construct($columns);
    }

    #[Override]
    protected function measure(Handle $frame, string $column): array
    {
        [$mean, $variance] = Statistics::moments($frame, $column);
        // Values that differ only by their rounding are a constant.
        $varies = sqrt($variance) > (10 * PHP_FLOAT_EPSILON * abs($mean));
        return [$this->withMean ? $mean : 0.0, $this->withStd && $varies ? sqrt($variance) : 1.0, 0.0];
    }
}
