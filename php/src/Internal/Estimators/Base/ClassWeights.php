<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * The `classWeight` setting: how much a row of each class counts in the loss.
 *
 * @internal
 */
final class ClassWeights
{
    /** @param null|string|array<array-key, int|float> $setting */
    public function __construct(
        private readonly string $owner,
        private readonly null|string|array $setting,
    ) {
        if (is_string($setting)) {
            Check::oneOf($owner, 'classWeight', $setting, ['balanced']);
        }
        foreach (is_array($setting) ? $setting : [] as $class => $weight) {
            $name = "classWeight[{$class}]";
            Check::atLeast($owner, 0, [$name => TypeCheck::like($weight, 0.0, "{$owner}: {$name}")]);
        }
    }

    /**
     * The weight of each class, for a training set that has all the classes.
     *
     * @param Tensor $labels the class number of each row
     */
    public function of(Tensor $labels, LabelEncoder $encoder): Tensor
    {
        $unknown = array_keys(array_filter($this->positions($encoder), is_null(...)));
        if ($unknown !== []) {
            throw new ArgumentException(sprintf(
                '%s: classWeight has %s, and the classes are %s',
                $this->owner,
                Show::value($unknown),
                Show::value($encoder->classes),
            ));
        }
        return $this->weights($labels, $encoder);
    }

    /** The same for `partialFit`, whose rows may lack some classes. */
    public function ofPart(Tensor $labels, LabelEncoder $encoder): Tensor
    {
        if (is_string($this->setting)) {
            throw new ArgumentException(
                "{$this->owner}: partialFit cannot balance classes from a part of the rows; give classWeight a weight for each",
            );
        }
        return $this->weights($labels, $encoder);
    }

    private function weights(Tensor $labels, LabelEncoder $encoder): Tensor
    {
        $counts = Tensor::zeros([count($encoder)], DType::Int64)->indexAdd_(0, $labels, Tensor::onesLike($labels));
        if (is_string($this->setting)) {
            return $counts
                ->clampMin(1)
                ->reciprocal()
                ->mul(count($labels) / count($encoder));
        }
        $given = [];
        foreach (array_filter($this->positions($encoder), is_int(...)) as $key => $position) {
            $given[$position] = array_key_exists($position, $given)
                ? throw new ArgumentException("{$this->owner}: classWeight has the class '{$key}' twice")
                : (float) ($this->setting[$key] ?? 1);
        }
        $weights = Tensor::from(array_replace(array_fill(0, count($encoder), 1.0), $given));
        return $weights->mul($counts)->sum()->item() > 0
            ? $weights
            : throw new ArgumentException("{$this->owner}: classWeight gives every row a weight of 0");
    }

    /** @return array<array-key, ?int> the class number for each key of the setting, or null */
    private function positions(LabelEncoder $encoder): array
    {
        $keys = is_array($this->setting) ? array_keys($this->setting) : [];
        // PHP turns the keys false and true into 0 and 1.
        $aliases = is_bool($encoder->classes[0]) ? [false, true] : [];
        $labels = array_map(static fn(int|string $key): bool|int|string => $aliases[$key] ?? $key, $keys);
        return array_combine($keys, $encoder->positions($labels));
    }
}
