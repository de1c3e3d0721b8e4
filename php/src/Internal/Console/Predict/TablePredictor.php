<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Predict;

use Closure;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\Internal\Console\Format;
use Talario\Internal\Console\ModelFolder;
use Talario\NN\Module;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Transformer;

/**
 * What `predict` makes of a table with an estimator, a transformer or a module.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of model has its own outputs.
 */
final class TablePredictor
{
    public static function of(ModelFolder $saved, Dataset $samples, bool $withProbabilities): Predictions
    {
        [$model, $classes] = [$saved->model, $withProbabilities ? $saved->classes() : []];
        if ($withProbabilities && $classes === []) {
            throw new ArgumentException(
                "--probabilities needs a classifier, and the model in {$saved->folder} is not one",
            );
        }
        if ($model instanceof Estimator && $saved->estimator() !== null) {
            return self::countingRows(Predictions::names($classes), static fn(Dataset $rows): array => self::answers(
                $model,
                $rows,
                $withProbabilities,
            ));
        }
        if ($model instanceof Transformer) {
            $cells = static fn(array $row): array => array_map(Format::value(...), array_values($row));
            return self::countingRows(
                array_map(strval(...), array_keys($model->transform($samples->head(0))->schema())),
                static fn(Dataset $rows): array => array_map($cells, [...$model->transform($rows)->rows()]),
            );
        }
        if (!$model instanceof Module) {
            throw new ArgumentException(
                "the model in {$saved->folder} is a " . $model::class . ', which has no way to predict',
            );
        }
        $width = count($samples) === 0 ? 1 : count(self::outputs($model, $samples->head(1))[0]);
        $names = array_map(static fn(int $at): string => "prediction_{$at}", range(0, $width - 1));
        return self::countingRows(
            $width === 1 ? ['prediction'] : $names,
            static fn(Dataset $rows): array => self::outputs($model, $rows),
        );
    }

    /** @return list<list<string>> */
    private static function answers(Estimator $model, Dataset $rows, bool $withProbabilities): array
    {
        return array_map(
            static fn(bool|int|float|string $label, ?array $chances): array => [
                Format::value($label),
                ...array_map(Predictions::number(...), array_values($chances ?? [])),
            ],
            array_values($model->predict($rows)),
            $model instanceof Classifier && $withProbabilities ? array_values($model->predictProba($rows)) : [],
        );
    }

    /**
     * A module knows no columns, so it gets all of them as a matrix.
     *
     * @return list<list<string>>
     */
    private static function outputs(Module $module, Dataset $rows): array
    {
        try {
            /** @var mixed $outputs */
            $outputs = Engine::noGrad(static fn(): mixed => $module->eval()($rows->samples()));
        } catch (ShapeException|DTypeException $error) {
            throw new ArgumentException(
                'the module cannot take the columns '
                . Format::list(array_keys($rows->schema()), 8)
                . ", so name its inputs with --column: {$error->getMessage()}",
                previous: $error,
            );
        }
        if (!$outputs instanceof Tensor || $outputs->dim() === 0 || count($outputs) !== count($rows)) {
            throw new ArgumentException('the module does not give a tensor with an output for each row');
        }
        /** @var list<list<bool|int|float>> $matrix */
        $matrix = $outputs->reshape([count($rows), -1])->toArray();
        return array_map(static fn(array $row): array => array_map(Predictions::number(...), $row), $matrix);
    }

    /**
     * @param list<string> $names
     * @param Closure(Dataset): list<list<string>> $predict whose errors count rows from the start of its batch
     */
    private static function countingRows(array $names, Closure $predict): Predictions
    {
        return new Predictions($names, static function (Dataset $rows, int $start) use ($predict): array {
            try {
                return $predict($rows);
            } catch (TalarioException $error) {
                $shift = static fn(array $match): string => 'row ' . ($start + (int) $match[1]);
                $message = preg_replace_callback('/\brow (\d+)/', $shift, $error->getMessage(), 1);
                throw new ArgumentException((string) $message, previous: $error);
            }
        });
    }
}
