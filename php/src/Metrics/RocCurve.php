<?php

declare(strict_types=1);

namespace Talario\Metrics;

use Generator;
use Talario\Internal\Metrics\Chart;

/** The shares of negative and of positive rows that score at least each threshold. */
final class RocCurve
{
    /**
     * @internal
     * @param list<float> $fpr the false positive rates
     * @param list<float> $tpr the true positive rates
     * @param list<float> $thresholds from INF down
     */
    public function __construct(
        public readonly array $fpr,
        public readonly array $tpr,
        public readonly array $thresholds,
    ) {}

    /** A picture of it, for a file or a page. */
    public function toSvg(string $title = 'ROC curve'): string
    {
        return Chart::svg($title, 'False positive rate', 'True positive rate', $this->points(), [0.0, 1.0]);
    }

    /** @return Generator<int, array{float, float}> */
    private function points(): Generator
    {
        foreach ($this->fpr as $at => $rate) {
            yield [$rate, $this->tpr[$at]];
        }
    }
}
