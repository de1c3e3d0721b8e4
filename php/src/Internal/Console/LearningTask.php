<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\KNeighborsRegressor;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\MLPClassifier;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;

/**
 * Whether `train` fits a classifier or a regressor.
 *
 * @internal
 */
enum LearningTask: string
{
    case Classification = 'classification';
    case Regression = 'regression';

    public const ESTIMATORS = ['linear', 'mlp', 'neighbors'];

    /** A numeric label with at most this many distinct values, by its type, is read as classes. */
    private const FEW = ['int' => 20, 'float' => 2];

    /** @param ?string $wanted the user's choice */
    public static function of(Dataset $data, ?string $wanted): self
    {
        $label = ColumnSummary::all($data->select((string) $data->label()))[0];
        $subject = "the label '{$label->name}'";
        $isFew = $label->distinct <= (self::FEW[$label->type] ?? INF) && !$label->isVaried(0.5);
        return match (true) {
            $label->distinct < 2 => throw new ArgumentException(
                "{$subject} never varies, so there is nothing to learn",
            ),
            $wanted === self::Regression->value && !$label->isNumeric() => throw new ArgumentException(
                "regression predicts numbers, and {$subject} has type {$label->type}",
            ),
            $wanted !== null => self::from($wanted),
            $label->isNumeric() => $isFew || $label->distinct === 2 ? self::Classification : self::Regression,
            $label->distinct > self::FEW['int'] && !$isFew => throw new ArgumentException(
                "{$subject} is not numbers, and has {$label->distinct} different values in {$label->present} rows; "
                . 'if they are classes, pass --task=classification',
            ),
            default => self::Classification,
        };
    }

    public function estimator(string $kind, int $seed): Estimator
    {
        return match ([$kind, $this]) {
            ['mlp', self::Classification] => new MLPClassifier(randomState: $seed),
            ['mlp', self::Regression] => new MLPRegressor(randomState: $seed),
            ['neighbors', self::Classification] => new KNeighborsClassifier(),
            ['neighbors', self::Regression] => new KNeighborsRegressor(),
            ['linear', self::Classification] => new LogisticRegression(),
            default => new Ridge(),
        };
    }
}
