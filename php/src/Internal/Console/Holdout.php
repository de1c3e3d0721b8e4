<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Statistics;
use Talario\Pipeline;

/**
 * Splits off a test set for `train`, and reports the score on it.
 *
 * @internal
 */
final class Holdout
{
    public readonly Dataset $train;
    private readonly Dataset $test;

    public function __construct(
        Dataset $data,
        private readonly LearningTask $task,
        float $share,
        int $seed,
    ) {
        $kept = (int) round((1 - $share) * count($data));
        if ($share > 0 && min($kept, count($data) - $kept) < 2) {
            throw new ArgumentException(sprintf(
                '%s are too few to hold out %h of them; change --holdout, or pass --holdout=0 to train on all',
                Format::count(count($data), 'row'),
                $share,
            ));
        }
        [$this->train, $this->test] = match (true) {
            $share === 0.0 => [$data, $data->head(0)],
            $task === LearningTask::Regression => $data->split(1 - $share, $seed),
            default => self::withEveryClass(...$data->split(1 - $share, $seed, stratify: true)),
        };
    }

    /** @return list<list<string>> */
    public function report(Pipeline $model): array
    {
        $rows = [['trained on', Format::count(count($this->train), 'row')]];
        return (
            count($this->test) === 0
                ? $rows
                : [...$rows, ['held out', Format::count(count($this->test), 'row')], ...$this->scores($model)]
        );
    }

    /**
     * If all rows of a rare class were held out, they move back. The model could otherwise never predict that class.
     *
     * @return array{Dataset, Dataset}
     */
    private static function withEveryClass(Dataset $train, Dataset $test): array
    {
        $label = (string) $train->label();
        $lost = array_diff($test->distinct($label), $train->distinct($label));
        return (
            $lost === []
                ? [$train, $test]
                : [$train->concat($test->filter($label, 'in', $lost)), $test->filter($label, 'not in', $lost)]
        );
    }

    /** @return list<list<string>> */
    private function scores(Pipeline $model): array
    {
        [$score, $label] = [$model->score($this->test), (string) $this->test->label()];
        if ($this->task === LearningTask::Regression) {
            [, $std] = Statistics::moments($this->test->source()->frame(), $label);
            $error = [['RMS error', Format::brief(sqrt(max(0, 1 - $score)) * $std)]];
            // The error follows from R², except where the labels are constant.
            return [['R²', sprintf('%.4F', $score)], ...($std > 0 ? $error : [])];
        }
        $mode = Statistics::mode($this->train->source()->frame(), $label);
        $guessed = count($this->test->select($label)->filter($label, '==', $mode)) / count($this->test);
        return [
            ['accuracy', sprintf('%.4F', $score)],
            ['baseline', sprintf('%.4F, by always answering %s', $guessed, Format::brief($mode))],
        ];
    }
}
