<?php

declare(strict_types=1);

namespace Talario\Metrics;

use Generator;
use Talario\Internal\Metrics\Chart;

/** The precision and recall of the rows that score at least each threshold. */
final class PrecisionRecallCurve
{
    /**
     * @internal
     * @param list<float> $precision ends with a 1 that has no threshold
     * @param list<float> $recall ends with a 0 that has no threshold
     * @param list<float> $thresholds from the lowest up
     */
    public function __construct(
        public readonly array $precision,
        public readonly array $recall,
        public readonly array $thresholds,
    ) {}

    /** A picture of it, for a file or a page. */
    public function toSvg(string $title = 'Precision and recall'): string
    {
        return Chart::svg($title, 'Recall', 'Precision', $this->points(), [$this->precision[0], $this->precision[0]]);
    }

    /** @return Generator<int, array{float, float}> */
    private function points(): Generator
    {
        // In steps, since precision is not linear between two thresholds.
        foreach ($this->recall as $at => $recall) {
            yield [$recall, $this->precision[max(0, $at - 1)]];
            yield [$recall, $this->precision[$at]];
        }
    }
}
