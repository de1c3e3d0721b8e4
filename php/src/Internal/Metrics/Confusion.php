<?php

declare(strict_types=1);

namespace Talario\Internal\Metrics;

use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * The confusion matrix, and the metrics that follow from it.
 *
 * @internal
 */
final class Confusion
{
    /** Each of these scores is `hits / (share * actual rows + (1 - share) * predicted rows)`, with this share. */
    public const PRECISION = 0.0;
    public const RECALL = 1.0;
    public const F1 = 0.5;

    public readonly LabelEncoder $encoder;

    /** @var list<int> How many rows each class has. */
    public readonly array $support;

    /** @var list<int> How often each class was predicted. */
    private readonly array $predictions;

    /** @var array<int, array<int, int>> By the actual and then the predicted class number, without zeros. */
    private array $counts = [];

    public readonly float $accuracy;

    public function __construct(
        private readonly Arguments $arguments,
    ) {
        $actual = $arguments->labels('actual', $arguments->actual);
        $predicted = $arguments->labels('predicted', $arguments->predicted);
        $this->expectNoScores($actual, $predicted);
        $this->encoder = LabelEncoder::union($actual, $predicted);
        /** @var list<int> $actual */
        /** @var list<int> $predicted */
        [$actual, $predicted] = [$this->encoder->positions($actual), $this->encoder->positions($predicted)];
        foreach ($actual as $row => $class) {
            $this->counts[$class][$predicted[$row]] = ($this->counts[$class][$predicted[$row]] ?? 0) + 1;
        }
        $this->support = $this->withZeros(array_count_values($actual));
        $this->predictions = $this->withZeros(array_count_values($predicted));
        $this->accuracy = Accuracy::of(Tensor::from($actual, device: 'cpu'), Tensor::from($predicted, device: 'cpu'));
    }

    public function balancedAccuracy(): float
    {
        return array_sum($this->byClass(self::RECALL)) / count($this->counts);
    }

    /** @return array<array-key, array<array-key, int>> */
    public function matrix(): array
    {
        [$names, $classes] = [$this->encoder->names, count($this->encoder)];
        Memory::expect(80 * $classes * $classes, "confusionMatrix: a matrix of {$classes} classes");
        $row = fn(int $class): array => array_combine($names, $this->withZeros($this->counts[$class] ?? []));
        return array_combine($names, array_map($row, array_keys($names)));
    }

    /** @return float|array<array-key, float> */
    public function score(float $share, ?string $average, bool|int|float|string|null $posLabel): float|array
    {
        Check::oneOf($this->arguments->metric, 'average', $average ?? 'binary', [
            'binary',
            'micro',
            'macro',
            'weighted',
        ]);
        if ($posLabel !== null && $average !== 'binary') {
            throw $this->arguments->error("posLabel is only for the average 'binary'");
        }
        if ($average === 'binary' && count($this->encoder) > 2) {
            throw $this->arguments->error(
                "the labels {$this->encoder} are not binary; set average to 'macro', 'weighted', 'micro' or null",
            );
        }
        $scores = $this->byClass($share);
        return match ($average) {
            null => array_combine($this->encoder->names, $scores),
            'binary' => $scores[PositiveClass::number($this->arguments, $this->encoder, $posLabel)] ?? 0.0,
            'micro' => $this->accuracy,
            default => Average::of($scores, $this->support, $average),
        };
    }

    /** @return list<float> */
    public function byClass(float $share): array
    {
        $scores = [];
        foreach ($this->support as $class => $rows) {
            $hits = $this->counts[$class][$class] ?? 0;
            $scores[] = $hits === 0 ? 0.0 : $hits / (($share * $rows) + ((1 - $share) * $this->predictions[$class]));
        }
        return $scores;
    }

    /**
     * Refuses scores passed in place of labels, which would just count as wrong. A fraction is accepted as a class only
     * if the actual labels are floats, such as ratings, and are not all 0 or 1.
     *
     * @param list<bool|int|float|string> $actual
     * @param list<bool|int|float|string> $predicted in which only fractions are floats
     */
    private function expectNoScores(array $actual, array $predicted): void
    {
        $fraction = current(array_filter($predicted, is_float(...)));
        if (
            $fraction !== false
            && (array_filter($this->arguments->actual, is_float(...)) === [] || array_diff($actual, [0, 1]) === [])
        ) {
            throw $this->arguments->error('predicted must hold labels, not scores such as ' . Show::value($fraction));
        }
    }

    /**
     * @param array<int, int> $counts by class number
     * @return list<int>
     */
    private function withZeros(array $counts): array
    {
        return array_values(array_replace(array_fill(0, count($this->encoder), 0), $counts));
    }
}
