<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Countable;
use Override;
use Talario\Dataset;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Geometry;
use Talario\Internal\Handle;
use Talario\Tensor;

/**
 * Samples in float64, dense or sparse, for the estimators that measure distances with `Geometry`.
 *
 * @internal
 */
final class Points implements Countable
{
    private ?Handle $index = null;

    public function __construct(
        public readonly Handle $handle,
    ) {}

    /** All columns but the label. */
    public static function of(Dataset $data): self
    {
        $rows = Features::of($data);
        return new self(
            $rows instanceof Tensor
                ? Geometry::fromMatrix($rows->reshape([count($rows), -1]))
                : Geometry::fromTable($rows),
        );
    }

    /**
     * Like `of`, for queries. A float32 that was read from a table becomes its shortest decimal, so that it equals the
     * same row of the training table.
     */
    public static function queries(Dataset $rows): self
    {
        $source = $rows->source();
        $isNamed = $source instanceof TensorSource && $source->names !== null;
        return $isNamed ? new self(Geometry::fromTable(Features::table($rows))) : self::of($rows);
    }

    /** @param string $name the field of dense points */
    public static function fromSaved(Saved $saved, string $name): self
    {
        if ($saved->has($name) || !$saved->has('values')) {
            return new self(Geometry::load($saved->tensor($name)));
        }
        [$offsets, $columns] = [$saved->tensor('offsets'), $saved->tensor('columns')];
        return new self(Geometry::load($saved->tensor('values'), $offsets, $columns, $saved->count('width')));
    }

    /** @return array<string, Tensor|int> */
    public function toSaved(string $name): array
    {
        $tensors = Geometry::save($this->handle);
        return (
            count($tensors) === 1
                ? [$name => $tensors[0]]
                : array_combine(['values', 'offsets', 'columns'], $tensors) + ['width' => $this->width()]
        );
    }

    #[Override]
    public function count(): int
    {
        return Geometry::shape($this->handle)[0];
    }

    /** @return positive-int */
    public function width(): int
    {
        return Geometry::shape($this->handle)[1];
    }

    /** What `Geometry` searches. It is built on first use, on the default device. */
    public function index(): Handle
    {
        return $this->index ??= Geometry::index($this->handle);
    }

    /** Some of them, as dense points. */
    public function take(Tensor $rows): self
    {
        return new self(Geometry::take($this->handle, $rows));
    }

    public function concat(self $others): self
    {
        return new self(Geometry::concat($this->handle, $others->handle));
    }

    /** @return list<list<float>> of dense points */
    public function toArray(): array
    {
        return array_chunk(Geometry::values($this->handle), $this->width());
    }
}
