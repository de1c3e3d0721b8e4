<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Generator;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\Format;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Handle;
use Talario\Internal\Splits;
use Talario\Tensor;

/**
 * Chooses the rows on which `train` scores its model.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Groups, time and classes may each be absent.
 */
final class Holdout
{
    /** A score rests on the groups and not on the rows. With fewer held out, every group is scored in turn. */
    private const ENOUGH_GROUPS = 1000;

    private const MOST_FOLDS = 10;

    private readonly Splitter $splitter;

    public function __construct(
        private readonly Dataset $data,
        private readonly LearningTask $task,
        private readonly float $share,
        private readonly int $seed,
    ) {
        $kept = (int) round((1 - $share) * count($data));
        if ($share > 0 && min($kept, count($data) - $kept) < 2) {
            throw new ArgumentException(sprintf(
                '%s are too few to hold out %h of them; change --holdout, or pass --holdout=0 to train on all',
                Format::count(count($data), 'row'),
                $share,
            ));
        }
        $this->splitter = new Splitter(count($data), $data->splitKeys(), $this->classes(), $seed);
    }

    /** @return Generator<int, array{Dataset, Dataset}> training and test sets. No row is in two test sets. */
    public function pairs(): Generator
    {
        $classes = $this->classes() === null ? null : Splits::numbers($this->data->source()->labelFrame());
        $isScored = $this->share === 0.0;
        foreach ($isScored ? [] : $this->positions() as $rows) {
            [$train, $test] = $classes === null ? $rows : $this->splitter->withEveryClass($classes, $rows);
            if (count($train) > 1 && count($test) > 0) {
                $isScored = true;
                yield [$this->data->take($train), $this->data->take($test)];
            }
        }
        if (!$isScored) {
            throw new ArgumentException(
                'no row can be held out while every class keeps one to train on; pass --no-groups, --no-time or --holdout=0',
            );
        }
    }

    /** @return Generator<int, array{Tensor, Tensor}> */
    private function positions(): Generator
    {
        [$rows, $groups, $time] = [
            count($this->data),
            $this->data->splitKeys()?->groups(),
            $this->data->splitKeys()?->time(),
        ];
        $count = $groups === null ? 0 : (int) Splits::numbers($groups)->amax()->item() + 1;
        if ($groups === null || $count < 2 || $time === null && ($count * $this->share) >= self::ENOUGH_GROUPS) {
            yield $this->splitter->split((int) round((1 - $this->share) * $rows));
            return;
        }
        $folds = min($count, self::MOST_FOLDS, max(2, (int) round(1 / $this->share)));
        $numbers = Splits::groupFolds($groups, $folds, $this->seed, $this->classes());
        $all = Tensor::arange($rows, device: 'cpu');
        [$earlier, $later] = $time === null ? [$all, $all] : Splits::byTime($time, 1 - $this->share);
        for ($fold = 0; $fold < $folds; $fold++) {
            yield [
                $earlier->maskedSelect($numbers->indexSelect(0, $earlier)->ne($fold)),
                $later->maskedSelect($numbers->indexSelect(0, $later)->eq($fold)),
            ];
        }
    }

    private function classes(): ?Handle
    {
        return $this->task === LearningTask::Classification ? $this->data->source()->labelFrame() : null;
    }
}
