<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\RegressionMetrics;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * A trainer's metrics. Each sees all the outputs at once, since few are a mean over batches.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each shape of labels has its own accuracy.
 */
final class MetricSet
{
    /** The built-in ones, and which way is better. */
    private const MODES = ['accuracy' => 'max', 'mae' => 'min', 'mse' => 'min', 'rmse' => 'min', 'r2' => 'max'];

    /** @var array<string, string|Closure> A built-in metric is its name. */
    public array $functions = [];

    /** @var array<string, ?string> 'min' or 'max' by name, or null for a user's own. */
    public array $modes = [];

    /** @param array<array-key, mixed> $metrics */
    public function __construct(array $metrics = [])
    {
        foreach (array_keys($metrics) as $key) {
            [$name, $metric] = self::named($key, $metrics[$key] ?? null);
            $this->functions[$name] = $metric;
            $this->modes[$name] = is_string($metric) ? self::MODES[$metric] ?? null : null;
        }
    }

    /**
     * @param Closure(): float $threshold above which an output means yes, if accuracy has to know
     * @return array<string, float>
     */
    public function measure(Tensor $outputs, Tensor $labels, Closure $threshold): array
    {
        $number = static fn(mixed $value): mixed => $value instanceof Tensor ? $value->item() : $value;
        $values = [];
        foreach ($this->functions as $name => $function) {
            $values[$name] = match ($function) {
                'accuracy' => self::accuracy($outputs, $labels, $threshold),
                'mae' => RegressionMetrics::meanAbsolute($labels, self::shapedAs($outputs, $labels)),
                'mse' => RegressionMetrics::meanSquare($labels, self::shapedAs($outputs, $labels)),
                'rmse' => RegressionMetrics::rootMeanSquare($labels, self::shapedAs($outputs, $labels)),
                'r2' => RegressionMetrics::r2($labels, self::shapedAs($outputs, $labels)),
                default => TypeCheck::like($number($function($outputs, $labels)), 0.0, "the metric '{$name}'"),
            };
        }
        return $values;
    }

    /** Ignores dimensions of size 1. Broadcasting [N, 1] against [N] would compare every output with every label. */
    private static function shapedAs(Tensor $predictions, Tensor $labels): Tensor
    {
        if ($predictions->squeeze()->shape() !== $labels->squeeze()->shape()) {
            throw new ShapeException(sprintf(
                'a metric cannot compare predictions of shape %s with labels of shape %s',
                Show::value($predictions->shape()),
                Show::value($labels->shape()),
            ));
        }
        return $predictions->reshape($labels->shape());
    }

    /** @return array{string, string|Closure} */
    private static function named(int|string $key, mixed $metric): array
    {
        if (is_string($metric)) {
            Check::oneOf('Trainer', 'a metric', $metric, array_keys(self::MODES));
            return [is_string($key) ? self::name($key) : $metric, $metric];
        }
        if (is_int($key) || !is_callable($metric)) {
            throw new ArgumentException(
                "Trainer: a metric must be a name, or 'name' => callable, not {$key} => " . get_debug_type($metric),
            );
        }
        return [self::name($key), $metric(...)];
    }

    /** A name is written to logs unescaped, so it must be plain. */
    private static function name(string $name): string
    {
        if (preg_match('/^(?!loss$|lr$|val_)\pL[\pL\pN_@.\/ -]*$/uD', $name) !== 1) {
            throw new ArgumentException(
                "Trainer: a metric cannot be named '{$name}'; use a plain word other than loss, lr and val_...",
            );
        }
        return $name;
    }

    /** @param Closure(): float $threshold above which an output means yes */
    private static function accuracy(Tensor $outputs, Tensor $labels, Closure $threshold): float
    {
        $hasClasses = $outputs->dim() > 1 && $outputs->size(1) > 1;
        if ($hasClasses && $outputs->dim() === ($labels->dim() + 1)) {
            return Accuracy::of($labels->long(), self::shapedAs($outputs->argmax(1), $labels));
        }
        return $hasClasses && $outputs->shape() === $labels->shape() && self::areOneHot($labels)
            ? Accuracy::of($labels->argmax(1), $outputs->argmax(1))
            : self::binaryAccuracy(self::shapedAs($outputs, $labels), $labels->float(), $threshold);
    }

    /** @param Closure(): float $threshold */
    private static function binaryAccuracy(Tensor $outputs, Tensor $labels, Closure $threshold): float
    {
        $largest = (float) $labels->amax()->item();
        if ($largest > 1 && $labels->gt(0)->logicalAnd($labels->lt($largest))->any()->item()) {
            throw new ArgumentException(
                "accuracy: one output can tell yes from no, but the labels go up to {$largest}; give each class an output",
            );
        }
        $classes = $labels->gt(0.5)->long();
        // Margin losses write yes and no as 1 and -1. Among zeros and ones, a negative label is one to ignore.
        return $labels->abs()->eq(1)->all()->item() && $labels->lt(0)->any()->item()
            ? Accuracy::of($classes, $outputs->gt(0)->long())
            : Accuracy::of($classes->maskedFill($labels->lt(0), -1), $outputs->gt($threshold())->long());
    }

    /** Smoothed labels count too. */
    private static function areOneHot(Tensor $labels): bool
    {
        return $labels->amin()->item() >= 0 && $labels->float()->sum(1)->sub(1)->abs()->amax()->item() < 1e-3;
    }
}
