<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Override;
use Talario\Dataset;
use Talario\Internal\Console\Format;
use Talario\Internal\Estimators\Decision\Responses;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Scores;
use Talario\Pipeline;
use Talario\Tensor;

/**
 * The accuracy, beside that of always answering the most frequent class. Accuracy hides how a rare class fares, so the
 * rarest also get their recall, precision and AUC.
 *
 * @internal
 */
final class ClassificationScorecard implements Scorecard
{
    private const MOST_SHOWN = 5;

    /** @var list<int> */
    private readonly array $rare;

    /** @var list<array{Tensor, Tensor, Tensor}> For each batch: the actual and predicted classes, and the rare ones' probabilities. */
    private array $batches = [];

    private ?int $mode = null;

    public function __construct(
        private readonly ClassShares $classes,
    ) {
        $this->rare = array_slice($classes->below(ClassShares::RARE), 0, self::MOST_SHOWN);
    }

    #[Override]
    public function add(Pipeline $model, Dataset $train, Dataset $test): void
    {
        $encoder = $this->classes->encoder;
        $this->mode ??= array_key_last((new ClassShares($train))->shares);
        for ($start = 0; $start < count($test); $start += self::ROWS_AT_ONCE) {
            $rows = $test->slice($start, self::ROWS_AT_ONCE);
            $this->batches[] = [
                $encoder->encode($rows)->to('cpu'),
                Tensor::from($encoder->positions(array_values($model->predict($rows))), device: 'cpu'),
                $this->rare === []
                    ? Tensor::zeros([count($rows), 0], device: 'cpu')
                    : Responses::probabilities($model, $rows)->to('cpu')->indexSelect(1, Tensor::from(
                        $this->rare,
                        device: 'cpu',
                    )),
            ];
        }
    }

    #[Override]
    public function report(): array
    {
        [$accuracy, $baseline] = $this->accuracies();
        $mode = Format::brief($this->classes->encoder->classes[(int) $this->mode]);
        return [
            ['accuracy', sprintf('%.4F', $accuracy)],
            ['baseline', sprintf('%.4F, by always answering %s', $baseline, $mode)],
            ...array_merge(...array_map($this->reportRare(...), array_keys($this->rare), $this->rare)),
        ];
    }

    /** It is enough to rank a rare class better than chance does, by more than luck would explain. */
    #[Override]
    public function beatsBaseline(): bool
    {
        [$accuracy, $baseline] = $this->accuracies();
        foreach ($this->rare as $at => $class) {
            [$members, $rows] = [self::count($this->all(0)->eq($class)), count($this->all(0))];
            // The standard error of the Mann–Whitney statistic.
            $error = sqrt(($rows + 1) / max(1, 12 * $members * ($rows - $members)));
            if ($this->auc($at, $class) > (0.5 + (2 * $error))) {
                return true;
            }
        }
        return $accuracy > $baseline || $accuracy === 1.0;
    }

    #[Override]
    public function measure(): array
    {
        $class = count($this->classes->shares) === 2 ? $this->rare[0] ?? null : null;
        return (
            $class === null
                ? ['accuracy', static fn(Pipeline $model, Dataset $rows): float => $model->score($rows)]
                : [
                    'AUC',
                    fn(Pipeline $model, Dataset $rows): float => Scores::rocAuc(
                        $this->classes->encoder->encode($rows)->eq($class),
                        Responses::probabilities($model, $rows)->select(1, $class),
                    ),
                ]
        );
    }

    /** @return list<list<string>> */
    private function reportRare(int $at, int $class): array
    {
        [$isMember, $isAnswered] = [$this->all(0)->eq($class), $this->all(1)->eq($class)];
        [$members, $answers, $hits] = array_map(self::count(...), [
            $isMember,
            $isAnswered,
            $isMember->logicalAnd($isAnswered),
        ]);
        $name = sprintf(
            '%s, in %.2h%% of the rows',
            Format::brief($this->classes->encoder->classes[$class]),
            100 * $this->classes->shares[$class],
        );
        $auc = $this->auc($at, $class);
        return (
            $members === 0
                ? [['rare class', "{$name}, and in none that were held out"]]
                : [
                    ['rare class', $name],
                    ['  recall', sprintf('%.4F, as it caught %d of %d', $hits / $members, $hits, $members)],
                    [
                        '  precision',
                        sprintf('%.4F, of %s', $hits / max(1, $answers), Format::count($answers, 'such answer')),
                    ],
                    ...(is_nan($auc) ? [] : [['  AUC', sprintf('%.4F, where chance has 0.5', $auc)]]),
                ]
        );
    }

    private function auc(int $at, int $class): float
    {
        return Scores::rocAuc($this->all(0)->eq($class), $this->all(2)->select(1, $at));
    }

    /** @return array{float, float} of the model and of the baseline */
    private function accuracies(): array
    {
        $actual = $this->all(0);
        return [
            Accuracy::of($actual, $this->all(1)),
            self::count($actual->eq((int) $this->mode)) / (float) count($actual),
        ];
    }

    private function all(int $part): Tensor
    {
        return Tensor::cat(array_values(array_column($this->batches, $part)));
    }

    private static function count(Tensor $mask): int
    {
        return (int) $mask->sum()->item();
    }
}
