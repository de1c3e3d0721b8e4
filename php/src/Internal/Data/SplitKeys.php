<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Closure;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Each row's group and time, which every split of a dataset respects. They are kept beside the columns, so that they
 * outlast a `drop()` and reach the estimator at the end of a pipeline.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Either key may be absent, and each is checked.
 */
final class SplitKeys
{
    /** No user's column has these names, so the keys can pass through an operation as columns of its table. */
    private const GROUPS = "\0groups";
    private const TIME = "\0time";

    /** @param array<string, string> $origins the column that each key came from, if any */
    private function __construct(
        private readonly Handle $frame,
        private readonly array $origins,
    ) {}

    /** The dataset's own keys, with those that are given in their place. Null if there are none. */
    public static function of(Dataset $data, string $method, string|Tensor|null $groups, ?string $time): ?self
    {
        $keys = $data->splitKeys();
        foreach ([self::GROUPS => $groups, self::TIME => $time] as $role => $key) {
            if ($key === null) {
                continue;
            }
            $column = is_string($key) ? self::column($data, $method, $role, $key) : self::numbers($data, $method, $key);
            $keys = new self(
                $keys === null ? $column : Tables::join($keys->frame, $column),
                (is_string($key) ? [$role => $key] : []) + array_diff_key($keys->origins ?? [], [$role => true]),
            );
        }
        return $keys;
    }

    /**
     * The keys of several datasets in a row. One that has none must have the columns that the others' came from.
     *
     * @param list<Dataset> $parts
     */
    public static function concat(array $parts): ?self
    {
        $first = current(array_filter(array_map(static fn(Dataset $part): ?self => $part->splitKeys(), $parts)));
        if ($first === false) {
            return null;
        }
        $frames = array_map($first->like(...), $parts);
        return new self(Frames::concat($frames[0], array_slice($frames, 1)), $first->origins);
    }

    public function groups(): ?Handle
    {
        return $this->only(self::GROUPS);
    }

    public function time(): ?Handle
    {
        return $this->only(self::TIME);
    }

    public function slice(int $offset, int $length): self
    {
        return new self(Frames::slice($this->frame, $offset, $length), $this->origins);
    }

    public function take(Tensor $rows): self
    {
        return new self(Frames::take($this->frame, $rows), $this->origins);
    }

    /**
     * The result of an operation that picks or reorders a table's rows, and the keys of those rows.
     *
     * @param Closure(Handle): Handle $operation
     * @return array{Handle, self}
     */
    public function through(Handle $table, Closure $operation): array
    {
        try {
            [$result, $roles] = [$operation(Tables::join($table, $this->frame)), $this->roles()];
        } catch (ArgumentException $error) {
            // Without the keys, so that a message that lists the columns has only the user's.
            $operation($table);
            throw $error;
        }
        return [Frames::drop($result, $roles), new self(Frames::select($result, $roles), $this->origins)];
    }

    /** @return list<?string> of the groups and of the time */
    private function types(): array
    {
        $schema = Frames::schema($this->frame);
        return [$schema[self::GROUPS] ?? null, $schema[self::TIME] ?? null];
    }

    /** @return list<int|string> */
    private function roles(): array
    {
        return array_keys(Frames::schema($this->frame));
    }

    private function only(string $role): ?Handle
    {
        return in_array($role, $this->roles(), true) ? Frames::select($this->frame, [$role]) : null;
    }

    /** Another dataset's keys, of the same kinds as these. */
    private function like(Dataset $other): Handle
    {
        $origins = array_intersect($this->origins, array_keys($other->schema()));
        $keys = $other->splitKeys() ?? self::of(
            $other,
            'concat',
            $origins[self::GROUPS] ?? null,
            $origins[self::TIME] ?? null,
        );
        return $keys !== null && $keys->types() === $this->types()
            ? $keys->frame
            : throw new ArgumentException(
                'concat: the datasets are not split by the same kind of groups or time; call splitBy() alike on each',
            );
    }

    private static function column(Dataset $data, string $method, string $role, string $name): Handle
    {
        $type = $data->schema()[$name] ?? null;
        $types = $role === self::TIME ? ['date', 'int', 'float'] : ['date', 'int', 'float', 'string', 'bool'];
        if (!in_array($type, $types, true)) {
            throw new ArgumentException(
                "{$method}: "
                . ltrim($role, "\0")
                . ' must name a column of '
                . implode(' or ', $types)
                . ', and '
                . ($type === null ? "there is no column '{$name}'" : "'{$name}' has type {$type}"),
            );
        }
        $column = Frames::select($data->source()->frame(), [$name]);
        $missing = $role === self::TIME ? count($data) - Frames::count(Frames::dropMissing($column, [$name])) : 0;
        return (
            $missing === 0
                ? Frames::rename($column, [$name => $role])
                : throw new ArgumentException(
                    "{$method}: the time '{$name}' is missing in {$missing} of the rows; drop them, or fill it in",
                )
        );
    }

    private static function numbers(Dataset $data, string $method, Tensor $groups): Handle
    {
        return (
            $groups->shape() === [count($data)]
                ? Tables::fromMatrix($groups->unsqueeze(1), [self::GROUPS])
                : throw new ShapeException(
                    "{$method}: groups must have shape [" . count($data) . '], not ' . Show::value($groups->shape()),
                )
        );
    }
}
