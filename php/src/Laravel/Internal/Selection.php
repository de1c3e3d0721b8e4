<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Generator;
use Illuminate\Database\Connection;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Query\Builder;
use Illuminate\Database\QueryException;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;

/**
 * A compiled query, which can be queued and read in chunks by its key. It runs as a subquery, since `chunkById()` would
 * go wrong with `orWhere()`, `orderBy()` or `limit()`.
 *
 * Queued jobs hold it serialized, so its name and its properties must stay.
 *
 * @internal
 */
final class Selection
{
    /** The name under which the SQL selects the key. */
    public const KEY = 'talario_key';

    private const ALIAS = 'talario_rows';
    private const COLUMN = self::ALIAS . '.' . self::KEY;

    /**
     * @param string $sql as the query builder compiled it, with its values in the bindings
     * @param array<array-key, mixed> $bindings
     * @param ?Model $blank an empty Eloquent model, whose casts the rows go through
     */
    public function __construct(
        private readonly string $sql,
        private readonly array $bindings,
        private readonly string $keyName,
        private readonly ?Model $blank,
    ) {}

    /**
     * @param ?array{int|string, int|string} $range the first and the last key
     * @return Generator<int, array{int|string, array<array-key, mixed>}> each key and its row
     */
    public function rows(Connection $connection, int $chunkSize, ?array $range = null): Generator
    {
        $query = $this->query($connection);
        if ($range !== null) {
            // It reads the primary, since rows that a lagging replica lacks would never be predicted.
            $query->whereBetween(self::COLUMN, $range)->useWritePdo();
        }
        foreach ($this->chunks($query, $chunkSize) as [$keys, $rows]) {
            foreach ($rows as $at => $row) {
                unset($row[self::KEY]);
                $model = $this->blank === null ? null : (clone $this->blank)->setRawAttributes($row, true);
                yield [$keys[$at], $model === null ? $row : Inputs::attributes($model)];
            }
        }
    }

    /** @return Generator<int, array{int|string, int|string}> the first and the last key of each chunk */
    public function ranges(Connection $connection, int $chunkSize): Generator
    {
        foreach ($this->chunks($this->query($connection)->select(self::COLUMN)->useWritePdo(), $chunkSize) as [$keys]) {
            yield [$keys[0], $keys[count($keys) - 1]];
        }
    }

    private function query(Connection $connection): Builder
    {
        return $connection->query()->fromSub($this->sql, self::ALIAS)->addBinding($this->bindings, 'from');
    }

    /** @return Generator<int, array{list<int|string>, list<array<array-key, mixed>>}> */
    private function chunks(Builder $query, int $size): Generator
    {
        Check::between('a query', 1, 1_000_000, ['chunkSize' => $size]);
        // One extra row shows whether there is another chunk, and whether a key repeats across two chunks.
        $next = $query->orderBy(self::COLUMN)->limit($size + 1);
        while ($next !== null) {
            $rows = $this->fetch($next);
            $keys = $this->keys($rows);
            if ($rows !== []) {
                yield [array_slice($keys, 0, $size), array_slice($rows, 0, $size)];
            }
            $next = count($rows) > $size ? (clone $query)->where(self::COLUMN, '>=', $keys[$size]) : null;
        }
    }

    /** @return list<array<array-key, mixed>> */
    private function fetch(Builder $query): array
    {
        try {
            /** @var list<object> $rows */
            $rows = $query->get()->all();
            return array_map(get_object_vars(...), $rows);
        } catch (QueryException $error) {
            throw new ArgumentException(
                "cannot read the query by its key '{$this->keyName}': {$error->getMessage()}",
                previous: $error,
            );
        }
    }

    /**
     * @param list<array<array-key, mixed>> $rows
     * @return list<int|string>
     */
    private function keys(array $rows): array
    {
        $keys = array_map(fn(array $row): int|string => $this->key($row[self::KEY] ?? null), $rows);
        $repeated = array_values(array_diff_key($keys, array_unique($keys)));
        return $repeated === []
            ? $keys
            : throw new ArgumentException(
                "the query has several rows whose '{$this->keyName}' is {$repeated[0]}; name a unique column with key:",
            );
    }

    private function key(mixed $key): int|string
    {
        return is_int($key) || is_string($key)
            ? $key
            : throw new ArgumentException(
                "the key '{$this->keyName}' must be a whole number or text in every row, not " . get_debug_type($key),
            );
    }
}
