<?php

declare(strict_types=1);

namespace Talario\Metrics;

use Generator;
use Talario\Internal\Metrics\Chart;

/** How often rows were positive, against the probability that they were given, in bins of that probability. */
final class CalibrationCurve
{
    /**
     * @internal
     * @param list<float> $probTrue the share of positive rows in each bin that has rows
     * @param list<float> $probPred the mean probability there
     */
    public function __construct(
        public readonly array $probTrue,
        public readonly array $probPred,
    ) {}

    /** A picture of it, for a file or a page. */
    public function toSvg(string $title = 'Calibration'): string
    {
        return Chart::svg($title, 'Mean probability', 'Share of positive rows', $this->points(), [0.0, 1.0]);
    }

    /** @return Generator<int, array{float, float}> */
    private function points(): Generator
    {
        foreach ($this->probPred as $at => $predicted) {
            yield [$predicted, $this->probTrue[$at]];
        }
    }
}
