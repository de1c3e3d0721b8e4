<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Countable;
use Override;
use Stringable;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Encodings;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Numbers a classifier's classes from 0. Text matches in any Unicode form, and in any case that leaves one candidate.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity All conversions between labels and class numbers are here, so they agree.
 */
final class LabelEncoder implements Countable, Stringable
{
    /** With more different numbers than this, and more than half the rows, a label is probably a regression target. */
    private const MAX_RARE_NUMBERS = ['float' => 20, 'int' => 100];

    /** @var list<string> Each class as unique text, for use as an array key. */
    public readonly array $names;

    /** @param list<bool|int|float|string> $classes in the order of the model's outputs */
    public function __construct(
        public readonly array $classes,
    ) {
        $types = array_values(array_unique(array_map(get_debug_type(...), $classes)));
        if (!in_array($types, [[], ['bool'], ['int'], ['float'], ['string']], strict: true)) {
            throw new ArgumentException(
                'classes must be bools, ints, floats or strings, all of one type, not ' . Show::value($types),
            );
        }
        $names = [];
        foreach ($classes as $at => $class) {
            // Published models may repeat a name: ImageNet has two cranes.
            $name = self::name($class);
            $names[array_key_exists($name, $names) ? "{$name} ({$at})" : $name] = true;
        }
        $this->names = array_map(strval(...), array_keys($names));
    }

    /** @param array<array-key, mixed> $labels in any order, and with any repeats */
    public static function sorted(array $labels): self
    {
        /** @var list<bool|int|float|string> $list The constructor checks that. */
        $list = array_values($labels);
        $unique = self::unique((new self($list))->classes);
        sort($unique, is_string($list[0] ?? null) ? SORT_STRING : SORT_REGULAR);
        return new self($unique);
    }

    /**
     * The classes in several lists of labels, such as the actual and the predicted ones. Texts that differ only in case
     * are one class, unless a list has both.
     *
     * @param list<bool|int|float|string> ...$lists all text, all numbers or all booleans
     */
    public static function union(array ...$lists): self
    {
        $lists = array_map(self::unique(...), $lists);
        $labels = array_merge(...$lists);
        if (!is_string($labels[0])) {
            $areFloats = array_filter($labels, is_float(...)) !== [];
            return self::sorted($areFloats ? array_map(floatval(...), $labels) : $labels);
        }
        /** @var list<list<string>> $lists */
        return self::sorted(Spellings::union($lists));
    }

    /** The classes in a training set, together with any that the model knows already. */
    public static function fit(Dataset $data, ?self $known = null): self
    {
        [$column, $name] = [self::column($data, $known), (string) $data->label()];
        $labels = $column->distinct($name);
        if (count($labels) > max(self::MAX_RARE_NUMBERS[get_debug_type($labels[0] ?? '')] ?? INF, count($data) / 2)) {
            throw new ArgumentException(sprintf(
                "the label '%s' has %d different numbers in %d rows; use a regressor, or cast it to string",
                $name,
                count($labels),
                count($data),
            ));
        }
        $old = $known->classes ?? [];
        if (!is_string($labels[0] ?? null) || Tables::hasDeclaredCategories($column->source()->frame(), $name)) {
            return self::sorted([...$old, ...$labels]);
        }
        /** @var list<string> $labels */
        /** @var list<string> $old */
        $new = Spellings::merged(array_intersect_key($labels, array_filter(
            Tables::match($labels, $old),
            is_null(...),
        )));
        Spellings::expectNoCaseVariants($name, $new, $old);
        return self::sorted([...$old, ...$new]);
    }

    /**
     * The classes of a text label. A part of a table has those of the whole, so that all parts number them alike.
     *
     * @return ?list<string> null if the label is not text
     */
    public static function categories(Source $source): ?array
    {
        [$frame, $name] = [$source->labelFrame(), (string) $source->label()];
        $categories = Tables::categories($frame, $name);
        if ($categories === null || Tables::hasDeclaredCategories($frame, $name)) {
            return $categories;
        }
        $classes = Spellings::merged($categories);
        // The column's dictionary may have spellings that no row has any more, so a clash is confirmed on the rows.
        if (Spellings::caseVariants($classes) !== []) {
            /** @var list<string> $present */
            $present = Dataset::of($source)->distinct($name);
            Spellings::expectNoCaseVariants($name, Spellings::merged($present), []);
        }
        return $classes;
    }

    /**
     * Declares classes on a concatenated dataset, if `withLabel()` declared the same ones on each of its parts.
     *
     * @param non-empty-list<Source> $parts
     */
    public static function keepDeclared(Dataset $whole, array $parts): Dataset
    {
        $name = (string) $whole->label();
        $declared = static fn(Source $part): ?array => $part->label() === $name
            && Tables::hasDeclaredCategories($part->labelFrame(), $name)
                ? self::categories($part)
                : null;
        $classes = $declared($parts[0]);
        $differs = static fn(Source $part): bool => $declared($part) !== $classes;
        return $classes === null || array_filter($parts, $differs) !== []
            ? $whole
            : (new self($classes))->relabel($whole);
    }

    /** A table of the label alone, which must have one value in each row. With an encoder, it has the classes' type. */
    public static function column(Dataset $data, ?self $encoder = null): Dataset
    {
        $source = $data->source();
        $shape = $source instanceof TensorSource ? $source->labels?->shape() ?? [] : [];
        if (array_product(array_slice($shape, 1)) !== 1) {
            throw new ShapeException(
                'an estimator takes one label for each row, not labels of shape ' . Show::value($shape),
            );
        }
        $labels = Dataset::of(new FrameSource($source->labelFrame(), $source->label()));
        $missing = count($labels) - count($labels->dropMissing());
        if ($missing > 0) {
            throw new ArgumentException(
                "the label '{$source->label()}' is missing in {$missing} of the rows; drop them with dropMissing()",
            );
        }
        $class = $encoder?->classes[0] ?? null;
        $labels = $class === null ? $labels : $labels->cast([(string) $source->label() => get_debug_type($class)]);
        return $encoder !== null && is_string($class) ? TruthLabels::respell($labels, $encoder) : $labels;
    }

    #[Override]
    public function count(): int
    {
        return count($this->classes);
    }

    /**
     * Each row's class number, as int64.
     *
     * @param ?int $unknown the number for a label that is no class; by default, that is an error
     */
    public function encode(Dataset $data, ?int $unknown = null): Tensor
    {
        [$labels, $name] = [self::column($data, $this)->source()->frame(), (string) $data->label()];
        return Tables::labels(Encodings::positions($labels, $name, $this->classes, $unknown), $name);
    }

    /** @return list<bool|int|float|string> */
    public function decode(Tensor $numbers): array
    {
        /** @var list<int> $list */
        $list = $numbers->toArray();
        return array_map(fn(int $number): bool|int|float|string => $this->classes[$number], $list);
    }

    /** The dataset with each label spelled as its class is, and with these classes declared. */
    public function relabel(Dataset $data): Dataset
    {
        $name = (string) $data->label();
        $labels = Tables::fromMatrix($this->encode($data)->unsqueeze(1), [$name], $this->names);
        return $data->withFrame(Tables::join($data->source()->frame(), $labels));
    }

    /**
     * @param list<bool|int|float|string> $labels classes, or their names
     * @return list<?int> the class number of each, or null
     */
    public function positions(array $labels): array
    {
        if (is_float($this->classes[0] ?? null)) {
            $labels = array_map(static fn(mixed $label): mixed => is_int($label) ? (float) $label : $label, $labels);
        }
        $keys = self::keys($labels);
        $names = array_map(strval(...), array_keys(array_count_values($keys)));
        $positions = array_combine($names, Tables::match($names, $this->names));
        return array_map(static fn(int|string $key): ?int => $positions[$key], $keys);
    }

    /**
     * @param list<bool|int|float|string> $labels
     * @return list<string> the name of the class that each matches, or else its own
     */
    public function respell(array $labels): array
    {
        $spell = fn(?int $position, bool|int|float|string $label): string => (
            $this->names[$position ?? -1] ?? self::name($label)
        );
        return array_map($spell, $this->positions($labels), $labels);
    }

    /** Whether each of another encoder's classes matches a different one of these. */
    public function includes(self $other): bool
    {
        $positions = array_unique(array_filter($this->positions($other->classes), is_int(...)));
        return (
            count($positions) === count($other)
            && get_debug_type($this->classes[0] ?? null) === get_debug_type($other->classes[0] ?? null)
        );
    }

    public function expectSeveral(): self
    {
        if (count($this->classes) < 2) {
            $found = $this->classes === [] ? 'there are none' : 'every label is ' . Show::value($this->classes[0]);
            throw new ArgumentException("a classifier needs two classes or more, and {$found}");
        }
        return $this;
    }

    /** The first few classes, for a message. */
    #[Override]
    public function __toString(): string
    {
        return Show::value(array_slice($this->classes, 0, 5)) . (count($this->classes) > 5 ? ' and more' : '');
    }

    /** @return array{classes: list<bool|int|float|string>} */
    public function toSaved(): array
    {
        return ['classes' => $this->classes];
    }

    /**
     * @param list<bool|int|float|string> $labels
     * @return list<bool|int|float|string>
     */
    private static function unique(array $labels): array
    {
        $unique = [];
        foreach (self::keys($labels) as $at => $key) {
            $unique[$key] = $labels[$at];
        }
        return array_values($unique);
    }

    /**
     * Each label as an array key. Ints and strings are keys already, which saves a call for each row.
     *
     * @param list<bool|int|float|string> $labels of one kind
     * @return list<int|string>
     */
    private static function keys(array $labels): array
    {
        $areKeys = !is_bool($labels[0] ?? null) && array_filter($labels, is_float(...)) === [];
        /** @var list<int|string> */
        return $areKeys ? $labels : array_map(self::name(...), $labels);
    }

    private static function name(bool|int|float|string $class): string
    {
        return is_string($class) || is_int($class) ? (string) $class : (string) json_encode($class);
    }
}
