<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Database\Connection;
use Illuminate\Database\Eloquent\Model;
use Talario\Exception\ArgumentException;
use Talario\Tensor;

/**
 * The column that predictions are written to. Queued jobs hold it serialized, so its name and its properties must stay.
 *
 * @internal
 */
final class Destination
{
    /** Below every database's limit on a statement's bindings. */
    private const KEYS_AT_ONCE = 500;

    private const ATTEMPTS_ON_DEADLOCK = 3;

    /** @param ?Model $blank an empty Eloquent model, whose casts the values go through */
    public function __construct(
        public readonly string $table,
        private readonly string $key,
        private readonly string $column,
        private readonly ?Model $blank,
    ) {}

    /**
     * Writes all of the values or none.
     *
     * @param list<int|string> $keys
     * @param list<mixed> $values labels, vectors, or lists of entities
     */
    public function write(Connection $connection, array $keys, array $values): void
    {
        foreach (array_chunk($keys, self::KEYS_AT_ONCE) as $some) {
            // A key may be unique among the query's rows, and yet be shared with rows that it leaves out.
            if ($connection->table($this->table)->useWritePdo()->whereIn($this->key, $some)->count() > count($some)) {
                throw new ArgumentException(
                    "'{$this->key}' is not unique in the table '{$this->table}'; name a unique column with key:",
                );
            }
        }
        $changes = array_map(fn(mixed $value): array => $this->stored($connection, $value), $values);
        $connection->transaction(function () use ($connection, $keys, $changes): void {
            foreach ($keys as $at => $key) {
                $connection->table($this->table)->where($this->key, '=', $key)->update($changes[$at]);
            }
        }, self::ATTEMPTS_ON_DEADLOCK);
    }

    /** @return array<array-key, mixed> */
    private function stored(Connection $connection, mixed $value): array
    {
        if ($value instanceof Tensor && VectorColumn::exists($connection, $this->table, $this->column)) {
            return [$this->column => VectorColumn::encode($value)];
        }
        $isCompound = $value instanceof Tensor || is_array($value);
        if ($this->blank === null || $isCompound && !$this->blank->hasCast($this->column)) {
            return [
                $this->column => match (true) {
                    $value instanceof Tensor => TensorText::encode($value),
                    is_array($value) => json_encode($value, JSON_THROW_ON_ERROR),
                    default => $value,
                },
            ];
        }
        $model = (clone $this->blank)->setRawAttributes([]);
        $model->setAttribute($this->column, $value);
        return $model->getAttributes();
    }
}
