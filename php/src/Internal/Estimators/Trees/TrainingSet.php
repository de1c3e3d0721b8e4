<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\Schema;
use Talario\Internal\Estimators\Base\ClassWeights;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * A dataset with its labels and weights as the native side takes them.
 *
 * @internal
 */
final class TrainingSet
{
    /**
     * @param array<string, mixed> $options
     * @param ?Tensor $classes each row's class number
     */
    private function __construct(
        public readonly Dataset $data,
        public readonly array $options,
        public readonly ?Tensor $classes = null,
    ) {}

    /** @param null|Tensor|iterable<mixed> $weights */
    public static function ofNumbers(Dataset $data, null|Tensor|iterable $weights): self
    {
        $labels = RegressionTarget::column($data)->source()->frame();
        return new self($data, ['labels' => $labels, 'weights' => self::weights($weights, count($data))]);
    }

    /** @param null|Tensor|iterable<mixed> $weights */
    public static function ofClasses(
        Dataset $data,
        null|Tensor|iterable $weights,
        LabelEncoder $encoder,
        ClassWeights $classWeights,
    ): self {
        $labels = $encoder->expectSeveral()->encode($data);
        $byClass = $classWeights->of($labels, $encoder);
        $options = [
            'labels' => $labels,
            'classes' => count($encoder),
            // Classes have only one.
            'loss' => null,
            'weights' => self::weights($weights, count($data)),
            'classWeights' => $byClass->eq(1)->all()->item() ? null : $byClass,
        ];
        return new self($data, $options, $labels);
    }

    /**
     * Where some columns are among the features.
     *
     * @param array<array-key, int|string> $columns names, or positions if the columns have none
     * @param string $setting that lists them, for a message
     * @return list<int>
     */
    public function positions(array $columns, string $setting): array
    {
        $names = $columns === []
            ? []
            : array_keys(Schema::of($this->data)->types ?? range(1, $this->data->source()->width()));
        $positions = array_flip($names);
        return array_map(
            static fn(int|string $column): int => $positions[$column] ?? throw new ArgumentException(
                "{$setting} has '{$column}', and the columns to learn from are " . Show::value($names),
            ),
            array_values($columns),
        );
    }

    /**
     * @param null|Tensor|iterable<mixed> $weights
     * @return null|Tensor|list<int|float>
     */
    private static function weights(null|Tensor|iterable $weights, int $rows): null|Tensor|array
    {
        if ($weights === null) {
            return null;
        }
        $list = $weights instanceof Tensor ? $weights->detach()->float() : iterator_to_array($weights, false);
        $shape = $list instanceof Tensor ? $list->shape() : [count($list)];
        if ($shape !== [$rows]) {
            throw new ShapeException(
                "sampleWeight must have a number for each of the {$rows} rows, and its shape is " . Show::value($shape),
            );
        }
        /** @var mixed $weight */
        foreach ($list instanceof Tensor ? [] : $list as $at => $weight) {
            if (!is_int($weight) && !is_float($weight)) {
                throw new ArgumentException('sampleWeight has ' . Show::value($weight) . ' for row ' . ($at + 1));
            }
        }
        /** @var Tensor|list<int|float> */
        return $list;
    }
}
