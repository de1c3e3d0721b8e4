<?php

declare(strict_types=1);

namespace Talario\Internal\Metrics;

use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\RegressionMetrics;
use Talario\Internal\Scores;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * The metrics of scores or probabilities.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each metric has its own default for the positive class.
 */
final class ClassScores
{
    private readonly ScoreRows $scores;

    /** The classes in the actual labels. */
    private readonly LabelEncoder $encoder;

    /** @var list<int> */
    private readonly array $actual;

    /** @var list<string> The key of each class's score. */
    private readonly array $classKeys;

    public function __construct(
        private readonly Arguments $arguments,
    ) {
        $labels = $arguments->labels('actual', $arguments->actual);
        $this->scores = new ScoreRows($arguments);
        // The keys are the model's classes, so text is spelled as they are.
        $known = new LabelEncoder($this->scores->keys ?? []);
        $labels = is_string($labels[0]) ? $known->respell($labels) : $labels;
        $this->encoder = LabelEncoder::union($labels);
        $this->classKeys = $known->respell($this->encoder->names);
        /** @var list<int> $numbers */
        $numbers = $this->encoder->positions($labels);
        $this->actual = $numbers;
        if ($this->scores->keys === null && count($this->encoder) > 2) {
            throw $arguments->error(
                "the labels {$this->encoder} are not binary, so each row needs a score for each class, as from predictProba()",
            );
        }
    }

    public function rocAuc(string $average, bool|int|float|string|null $posLabel): float
    {
        if (count($this->encoder) < 2) {
            throw $this->arguments->error("actual has only the class {$this->encoder}, and it takes two or more");
        }
        $posLabel ??= $this->isBinary() ? PositiveClass::greater($this->arguments, $this->encoder) : null;
        // With a score for each of two classes, both give the same area, so neither has to be the positive one.
        $rankings = $this->rankings($posLabel, $posLabel === null && $this->scores->keys !== null);
        return $this->average(array_map(static fn(array $pair): float => Scores::rocAuc(
            ...$pair,
        ), $rankings), $average);
    }

    public function averagePrecision(string $average, bool|int|float|string|null $posLabel): float
    {
        $rankings = $this->rankings($posLabel, $posLabel === null && !$this->isBinary());
        $scores = array_map(static fn(array $pair): float => Scores::averagePrecision(...$pair), $rankings);
        return $this->average($scores, $average);
    }

    public function logLoss(bool|int|float|string|null $posLabel): float
    {
        $positive = $this->scores->keys === null
            ? $this->positive($posLabel ?? PositiveClass::greater($this->arguments, $this->encoder))
            : null;
        [$keys, $sum] = [array_map(fn(int $class): string => $this->classKeys[$class], $this->actual), 0.0];
        foreach ($this->scores->probabilities($keys) as $row => $chance) {
            $likelihood = $positive === null || $this->actual[$row] === $positive ? $chance : 1 - $chance;
            $sum -= log(max(PHP_FLOAT_EPSILON, min($likelihood, 1 - PHP_FLOAT_EPSILON)));
        }
        return $sum / count($this->actual);
    }

    /** Of two classes, the squared error of either's probability. Of more, the sum over the classes. */
    public function brier(bool|int|float|string|null $posLabel): float
    {
        $keys = $this->scores->keys;
        if ($keys === null) {
            return RegressionMetrics::meanSquare(...$this->probabilities($posLabel));
        }
        $this->scores->probabilities(array_map(fn(int $class): string => $this->classKeys[$class], $this->actual));
        $error = fn(string $key): float => RegressionMetrics::meanSquare(
            $this->members(array_flip($this->classKeys)[$key] ?? -1),
            $this->scores->column($key),
        );
        return array_sum(array_map($error, $keys)) / (count($keys) > 2 ? 1 : 2);
    }

    /** @return array{Tensor, list<float>} whether each row has the positive class, which some do, and its score for it */
    public function curve(bool|int|float|string|null $posLabel): array
    {
        if (count($this->encoder) < 2) {
            throw $this->arguments->error("actual has only the class {$this->encoder}, and it takes two or more");
        }
        return $this->pair($this->chosen($posLabel));
    }

    /** @return array{Tensor, list<float>} whether each row has the positive class, and its probability of it */
    public function probabilities(bool|int|float|string|null $posLabel): array
    {
        $class = $this->chosen($posLabel);
        $key =
            $class < 0 && $this->scores->keys !== null
                ? throw $this->arguments->error('no row has the positive class')
                : $this->classKeys[max(0, $class)];
        return [$this->members($class), $this->scores->probabilities(array_fill(0, count($this->actual), $key))];
    }

    /** The class that is named, or else the greater of two. */
    private function chosen(bool|int|float|string|null $posLabel): int
    {
        return $posLabel !== null || $this->isBinary()
            ? $this->positive($posLabel ?? PositiveClass::greater($this->arguments, $this->encoder))
            : throw $this->arguments->error("the labels {$this->encoder} are not binary; name one with posLabel");
    }

    private function members(int $class): Tensor
    {
        return Tensor::from($this->actual, device: 'cpu')->eq($class);
    }

    /** @return array{Tensor, list<float>} */
    private function pair(int $class): array
    {
        // With -1, no row has the positive class. Any scores will do then, so the first class's are used.
        return [$this->members($class), $this->scores->column($this->classKeys[max(0, $class)])];
    }

    private function isBinary(): bool
    {
        return max(count($this->scores->keys ?? []), count($this->encoder)) <= 2;
    }

    private function positive(bool|int|float|string|null $posLabel): int
    {
        return PositiveClass::number($this->arguments, $this->encoder, $posLabel);
    }

    /** @return array<int, array{Tensor, list<float>}> by class number: of each class, or of the positive one */
    private function rankings(bool|int|float|string|null $posLabel, bool $ofEach): array
    {
        $classes = $ofEach ? array_keys($this->classKeys) : [$this->positive($posLabel)];
        return array_combine($classes, array_map($this->pair(...), $classes));
    }

    /** @param array<int, float> $scores */
    private function average(array $scores, string $average): float
    {
        Check::oneOf($this->arguments->metric, 'average', $average, ['macro', 'weighted']);
        return Average::of($scores, array_count_values($this->actual), count($scores) > 1 ? $average : 'macro');
    }
}
