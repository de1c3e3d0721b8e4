<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Database\Connection;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\Tensor;
use WeakMap;

/**
 * A column of pgvector's, which Laravel's `vector()` makes. It holds a JSON list of float32 numbers.
 *
 * @internal
 */
final class VectorColumn
{
    private const TYPES =
        'select attname, typname from pg_attribute join pg_type on pg_type.oid = atttypid '
            . 'where attrelid = to_regclass(?)';

    /** @var ?WeakMap<Connection, array<string, array<array-key, mixed>>> The type of each column, by table. */
    private static ?WeakMap $types = null;

    /** Asks PostgreSQL, once for each table. */
    public static function exists(Connection $connection, string $table, string $column): bool
    {
        if ($connection->getDriverName() !== 'pgsql') {
            return false;
        }
        self::$types ??= new WeakMap();
        /** @var array<string, array<array-key, mixed>> $tables */
        $tables = self::$types[$connection] ?? [];
        // A migration may have added the column since.
        if (!array_key_exists($column, $tables[$table] ?? [])) {
            /** @var list<object> $rows */
            $rows = $connection->select(self::TYPES, [$connection->getQueryGrammar()->wrapTable($table)], false);
            $tables[$table] = array_column($rows, 'typname', 'attname');
            self::$types[$connection] = $tables;
        }
        return in_array($tables[$table][$column] ?? null, ['vector', 'halfvec'], true);
    }

    public static function encode(Tensor $tensor): string
    {
        if ($tensor->dim() !== 1) {
            throw new ArgumentException(
                'a vector column takes one dimension, not the shape ' . Show::value($tensor->shape()),
            );
        }
        /** @var list<float> $numbers */
        $numbers = $tensor->detach()->float()->toArray();
        // Nine digits give back every float32, whatever php.ini and the locale say.
        $text = static fn(float $number): string => is_finite($number)
            ? sprintf('%.9h', $number)
            : throw new ArgumentException('a vector column cannot hold NaN or infinite numbers');
        return '[' . implode(',', array_map($text, $numbers)) . ']';
    }

    public static function decode(string $text): Tensor
    {
        return Tensor::from(array_map(floatval(...), explode(',', trim($text, '[]'))), DType::Float32);
    }
}
