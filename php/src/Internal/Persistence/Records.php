<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use ReflectionClass;
use Talario\Exception\ArgumentException;
use Talario\NN\Module;
use Talario\Persistable;
use Talario\Tensor;

/**
 * All of a model's saved objects, checked before any is built.
 *
 * @internal
 */
final class Records
{
    /** If each module holds the next one twice, a small file describes a model that takes exponential time to walk. */
    private const MAX_VISITS = 100_000;

    /** @var array<array-key, Record> */
    private readonly array $all;

    /** @var array<int, true> */
    private array $visited = [];

    private int $visits = 0;

    /** @param array<array-key, mixed> $nodes */
    public function __construct(array $nodes)
    {
        $this->all = array_map(Record::parse(...), $nodes);
        for ($id = 0; $id < count($nodes); $id++) {
            if (!array_key_exists($id, $this->visited)) {
                $this->visit($id, []);
            }
        }
    }

    public function get(int $id): Record
    {
        return $this->all[$id] ?? throw new ArgumentException("there is no object {$id}");
    }

    /**
     * Whether a module has a record's class and arguments. If so, the child that a constructor made can be kept.
     * Tensors and modules among the arguments are not compared, since they are restored as members.
     */
    public function describes(int $id, Persistable $module): bool
    {
        $record = $this->get($id);
        if ((new ReflectionClass($record->class))->name !== $module::class) {
            return false;
        }
        $encoder = new ValueEncoder(static fn(mixed $value): string => match (true) {
            $value instanceof Tensor => Tensor::class,
            $value instanceof Module => Module::class,
            default => get_debug_type($value),
        });
        $decoder = new ValueDecoder(
            static fn(string $_name): string => Tensor::class,
            fn(int $held): ?string => $this->get($held)->isModule() ? Module::class : null,
        );
        return $decoder->decode($encoder->encode($module->toSaved(), '')) === $decoder->decode($record->data);
    }

    /** @param array<int, true> $ancestors */
    private function visit(int $id, array $ancestors): void
    {
        [$this->visited[$id], $ancestors[$id]] = [true, true];
        if (count($ancestors) > ValueEncoder::MAX_DEPTH) {
            throw new ArgumentException('its modules are nested more than ' . ValueEncoder::MAX_DEPTH . ' deep');
        }
        foreach ($this->get($id)->modules as $child) {
            if (++$this->visits > self::MAX_VISITS) {
                throw new ArgumentException('it has more than ' . self::MAX_VISITS . ' places for modules');
            }
            if (!array_key_exists($child, $ancestors)) {
                $this->visit($child, $ancestors);
            }
        }
    }
}
