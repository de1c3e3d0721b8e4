<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use stdClass;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * The default way from a list of samples to a batch on the default device.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect It has a branch for each kind of value.
 */
final class Collation
{
    /** Only an array that contains itself is nested deeper. */
    private const MAX_DEPTH = 32;

    /** float32 has every integer up to this. */
    public const EXACT_INTEGERS = 1 << 24;

    /** @param list<mixed> $samples */
    public static function of(array $samples): mixed
    {
        return $samples === [] ? throw new ArgumentException('a batch needs a sample') : self::stack($samples, []);
    }

    /**
     * @param non-empty-list<mixed> $values what each sample has at one path
     * @param list<array-key> $path
     */
    private static function stack(array $values, array $path): mixed
    {
        $kind = self::kind($values[0]);
        foreach (array_keys($values) as $at) {
            if (self::kind($values[$at]) !== $kind) {
                throw new ArgumentException(self::differs($path, $at, self::kind($values[$at]), $kind));
            }
        }
        return match (true) {
            $kind === 'a number', $kind === 'bool' => self::numbers($values, $path),
            $kind === 'string' => $values,
            $kind === 'null' => null,
            $values[0] instanceof Tensor => self::tensors($values, $path),
            // A sample that is a list is a tuple. Within one, a list of numbers is a vector.
            $kind === 'array' && $path !== [] && self::isNumeric($values[0], 0) => self::numbers($values, $path),
            $kind === 'array' && count($path) < self::MAX_DEPTH => self::fields($values, $path),
            default => throw new ArgumentException(
                'DataLoader: cannot stack ' . self::name($path) . ", of type {$kind}; give a collateFn",
            ),
        };
    }

    private static function kind(mixed $value): string
    {
        return match (true) {
            is_int($value), is_float($value) => 'a number',
            $value instanceof stdClass => 'array',
            default => get_debug_type($value),
        };
    }

    /** Whether it is a number, or nested lists that start with one. */
    private static function isNumeric(mixed $value, int $depth): bool
    {
        return is_array($value)
            ? array_is_list($value)
            && $depth < self::MAX_DEPTH
            && ($value === [] || self::isNumeric($value[0], $depth + 1))
            : is_int($value) || is_float($value) || is_bool($value);
    }

    /**
     * @param non-empty-list<mixed> $values
     * @param list<array-key> $path
     * @return array<array-key, mixed>
     */
    private static function fields(array $values, array $path): array
    {
        /** @var non-empty-list<array<array-key, mixed>|stdClass> $values */
        $arrays = array_map(static fn(array|stdClass $value): array => (array) $value, $values);
        foreach ($arrays as $at => $array) {
            if (count($array) !== count($arrays[0]) || array_diff_key($array, $arrays[0]) !== []) {
                $keys = static fn(array $of): string => 'an array with the keys ' . Show::value(array_keys($of));
                throw new ArgumentException(self::differs($path, $at, $keys($array), $keys($arrays[0])));
            }
        }
        $batch = [];
        foreach (array_keys($arrays[0]) as $key) {
            $field = array_map(static fn(array $array): mixed => $array[$key], $arrays);
            $batch[$key] = self::stack($field, [...$path, $key]);
        }
        return $batch;
    }

    /**
     * @param non-empty-list<mixed> $values
     * @param list<array-key> $path
     */
    private static function tensors(array $values, array $path): Tensor
    {
        /** @var non-empty-list<Tensor> $values */
        [$shape, $dtype] = [$values[0]->shape(), $values[0]->dtype()];
        foreach ($values as $at => $tensor) {
            if ($tensor->shape() !== $shape) {
                throw self::ragged($path, $at, $tensor->shape(), $shape);
            }
            if ($tensor->dtype() !== $dtype) {
                throw new DTypeException(self::differs($path, $at, $tensor->dtype()->value, $dtype->value));
            }
        }
        return Tensor::stack($values)->to(Engine::defaultDevice());
    }

    /**
     * @param non-empty-list<mixed> $values
     * @param list<array-key> $path
     */
    private static function numbers(array $values, array $path): Tensor
    {
        $lengths = array_map(static fn(mixed $value): int => is_countable($value) ? count($value) : 1, $values);
        foreach ($lengths as $at => $length) {
            if ($length !== $lengths[0]) {
                throw self::ragged($path, $at, [$length], [$lengths[0]]);
            }
        }
        try {
            $tensor = Tensor::from($values, device: 'cpu');
        } catch (ArgumentException|DTypeException|ShapeException $error) {
            throw new ArgumentException(
                'DataLoader: cannot stack ' . self::name($path) . ": {$error->getMessage()}",
                previous: $error,
            );
        }
        if ($tensor->isFloatingPoint() && $tensor->abs()->ge(self::EXACT_INTEGERS)->any()->item()) {
            array_walk_recursive($values, static function (mixed $number) use ($path): void {
                if (is_int($number) && abs($number) > self::EXACT_INTEGERS) {
                    throw new DTypeException(
                        'DataLoader: '
                        . self::name($path)
                        . " has floats and the int {$number}, which float32 would"
                        . ' round; give ids a key of their own, or cast it to float',
                    );
                }
            });
        }
        return $tensor->to(Engine::defaultDevice());
    }

    /**
     * @param list<array-key> $path
     * @param list<int> $shape
     * @param list<int> $first
     */
    private static function ragged(array $path, int $at, array $shape, array $first): ShapeException
    {
        $sizes = self::differs($path, $at, 'of size ' . Show::value($shape), 'of size ' . Show::value($first));
        return new ShapeException("{$sizes}; pad them in a collateFn");
    }

    /** @param list<array-key> $path */
    private static function differs(array $path, int $at, string $given, string $first): string
    {
        return 'DataLoader: ' . self::name($path) . " is {$given} in item {$at} of the batch, but {$first} in item 0";
    }

    /** @param list<array-key> $path */
    private static function name(array $path): string
    {
        return '$sample' . implode('', array_map(static fn(int|string $key): string => Show::value([$key]), $path));
    }
}
