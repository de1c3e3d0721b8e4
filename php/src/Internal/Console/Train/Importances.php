<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Internal\Console\Format;
use Talario\Internal\Console\Terminal;
use Talario\ModelSelection;

/**
 * The columns that a model's score depends on most, by permutation importance.
 *
 * @internal
 */
final class Importances
{
    private const SHOWN = 10;

    /** Each column takes a prediction from all the columns, so a wide table gets fewer rows, and a very wide one none. */
    private const CELLS = 40_000_000;
    private const MOST_ROWS = 5000;
    private const FEWEST_ROWS = 50;

    public static function print(Evaluation $evaluation, int $seed): void
    {
        [$model, $data] = [$evaluation->model, $evaluation->rows];
        $affordable = intdiv(self::CELLS, $data->source()->width() ** 2);
        if ($affordable < self::FEWEST_ROWS || count($data) < 2) {
            return;
        }
        [$name, $scoring] = $evaluation->card->measure();
        $most = min(self::MOST_ROWS, $affordable);
        $rows = $data->shuffle($seed)->head($most);
        $importances = ModelSelection::permutationImportance(
            $model,
            $rows,
            min(5, intdiv($most, count($rows))),
            static fn(Estimator $_, Dataset $shuffled): float => $scoring($model, $shuffled),
            $seed,
        );
        $lines = [];
        foreach (array_slice($importances, 0, self::SHOWN, true) as $column => ['mean' => $fall]) {
            if ($fall >= 0.000_05) {
                $lines[] = [Format::brief((string) $column), sprintf('%.4F', $fall)];
            }
        }
        Terminal::section("Most important columns, by the fall in {$name} when one is shuffled", $lines);
    }
}
