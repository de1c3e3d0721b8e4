<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Database\Connection;
use Illuminate\Database\Eloquent\Builder as EloquentBuilder;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Database\Query\Builder;
use Talario\Exception\ArgumentException;

/**
 * A user's query, and the column that tells its rows apart. The query itself is left as it is.
 *
 * @internal
 */
final class KeyedQuery
{
    private readonly Builder $query;
    private readonly ?Model $blank;
    private readonly string $key;

    /** Null if it reads from a subquery. */
    private readonly ?string $table;
    private readonly ?string $alias;

    public function __construct(EloquentBuilder|Relation|Builder $query, ?string $key)
    {
        $query = $query instanceof Relation ? $query->getQuery() : $query;
        $this->query = clone ($query instanceof EloquentBuilder ? $query->toBase() : $query);
        $this->blank = $query instanceof EloquentBuilder ? $query->getModel()->newInstance() : null;
        $this->key = $key ?? $this->blank?->getKeyName() ?? 'id';
        $names = self::tableNames($this->query->from);
        [$this->table, $this->alias] = [$names[0] ?? null, $names[1] ?? $names[0] ?? null];
    }

    public function connection(): Connection
    {
        /** @var Connection */
        return $this->query->getConnection();
    }

    public function selection(): Selection
    {
        $query = clone $this->query;
        if ($query->distinct !== false || (array) $query->unions !== []) {
            throw new ArgumentException(
                'a query with distinct() or union() has no key to be read by; wrap it in fromSub(), and name a key:',
            );
        }
        if ((array) $query->columns === []) {
            (array) $query->joins === []
                ? $query->select('*')
                : throw new ArgumentException('a query with a join must name its columns with select()');
        }
        $key = $this->alias === null || str_contains($this->key, '.') ? $this->key : "{$this->alias}.{$this->key}";
        $query->addSelect("{$key} as " . Selection::KEY);
        if (!$this->isLimited()) {
            $query->reorder();
        }
        $sql = $query->toSql();
        return new Selection($sql, $this->connection()->prepareBindings($query->getBindings()), $this->key, $this->blank);
    }

    /** That column of the table that the query reads. */
    public function destination(string $column): Destination
    {
        $table = $this->table ?? throw new ArgumentException('predictions need a query on a table, not on a subquery');
        if ($this->isLimited()) {
            throw new ArgumentException(
                'predictions need a query without limit() or offset(), whose rows would shift as they are written',
            );
        }
        $key = str_starts_with($this->key, "{$this->alias}.") ? substr($this->key, strlen("{$this->alias}.")) : $this->key;
        foreach ([$key, $column] as $name) {
            if (!$this->connection()->getSchemaBuilder()->hasColumn($table, $name)) {
                throw new ArgumentException("the table '{$table}' has no column '{$name}'");
            }
        }
        return strcasecmp($key, $column) === 0
            ? throw new ArgumentException("predictions cannot go into '{$column}', which is the key")
            : new Destination($table, $key, $column, $this->blank);
    }

    private function isLimited(): bool
    {
        return array_filter([$this->query->limit, $this->query->offset], is_int(...)) !== [];
    }

    /** @return list<string> the table, and its alias if it has one */
    private static function tableNames(mixed $from): array
    {
        $names = is_string($from) ? preg_split('/\s+as\s+/i', $from) : false;
        return $names === false ? [] : $names;
    }
}
