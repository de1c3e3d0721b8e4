<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Generator;
use Override;
use Talario\Engine;
use Talario\Exception\ShapeException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * The rows of tensors. A batch is one gather from each, and has their arrangement.
 *
 * @internal
 */
final class TensorSamples extends Samples
{
    private readonly int $rows;

    /** @param Tensor|array<array-key, mixed> $tensors nested to any depth */
    public function __construct(
        private readonly Tensor|array $tensors,
    ) {
        $rows = [];
        self::map($tensors, static function (Tensor $tensor) use (&$rows): Tensor {
            $rows[] = $tensor->shape()[0] ?? throw new ShapeException('a tensor of shape [] has no rows');
            return $tensor;
        });
        $this->rows = count(array_unique($rows)) === 1
            ? $rows[0]
            : throw new ShapeException('a dataset needs tensors with one number of rows, not ' . Show::value($rows));
    }

    #[Override]
    public function count(): int
    {
        return $this->rows;
    }

    #[Override]
    public function sample(int $index): mixed
    {
        return self::map($this->tensors, static fn(Tensor $all): Tensor => $all->select(0, $index));
    }

    #[Override]
    public function isRandom(): bool
    {
        return false;
    }

    #[Override]
    public function fingerprint(): array
    {
        return ['samples' => "{$this->rows} of " . Fingerprint::ofValue($this->tensors)];
    }

    #[Override]
    public function batches(Epoch $epoch, Generator $spans): Generator
    {
        return $epoch->collate === null ? $this->gather($epoch->indices, $spans) : parent::batches($epoch, $spans);
    }

    /**
     * @param Generator<array{int, int}> $spans
     * @return Generator<mixed>
     */
    private function gather(Tensor $indices, Generator $spans): Generator
    {
        /** @var array<string, Tensor> $orders The epoch's order goes to each device once. */
        $orders = [];
        foreach ($spans as [$start, $length]) {
            yield self::map($this->tensors, static function (Tensor $all) use (
                &$orders,
                $indices,
                $start,
                $length,
            ): Tensor {
                $orders[$all->device()] ??= $indices->to($all->device());
                return $all->indexSelect(0, $orders[$all->device()]->narrow(0, $start, $length))->to(
                    Engine::defaultDevice(),
                );
            });
        }
    }

    /** @param Closure(Tensor): Tensor $change */
    private static function map(mixed $tensors, Closure $change): mixed
    {
        return $tensors instanceof Tensor
            ? $change($tensors)
            : array_map(static fn(mixed $part): mixed => self::map($part, $change), is_array($tensors) ? $tensors : []);
    }
}
