<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Tensor;

/**
 * An immutable list of a tensor's rows, to which appending takes amortized constant time.
 *
 * Like Go's slices, the longer lists share a buffer with spare room. A row is never overwritten, so a change that fails
 * halfway leaves the old list whole, and a mapped file is only read.
 *
 * @internal
 */
final class Column
{
    /** A tensor's limit. */
    private const MAX_ELEMENTS = (1 << 31) - 1;

    /** @param stdClass&object{filled: int} $shared how many rows of the buffer belong to any list */
    private function __construct(
        private readonly Tensor $buffer,
        public readonly int $length,
        private readonly stdClass $shared,
    ) {}

    public static function of(Tensor $rows): self
    {
        return new self($rows, $rows->size(0), (object) ['filled' => $rows->size(0)]);
    }

    public function rows(): Tensor
    {
        return $this->buffer->narrow(0, 0, $this->length);
    }

    public function with(Tensor $rows): self
    {
        if ($rows->size(0) === 0) {
            return $this;
        }
        $length = $this->length + $rows->size(0);
        $fits = $length <= $this->buffer->size(0) && $this->shared->filled === $this->length;
        $column = $fits ? $this : $this->withRoom($length);
        $column->shared->filled = $length;
        $column->buffer->narrow(0, $this->length, $rows->size(0))->copy_($rows->to($this->buffer->device()));
        return new self($column->buffer, $length, $column->shared);
    }

    private function withRoom(int $length): self
    {
        $row = array_slice($this->buffer->shape(), 1);
        $most = intdiv(self::MAX_ELEMENTS, (int) array_product($row));
        if ($length > $most) {
            throw new ArgumentException('the index is full: it holds under 2^31 numbers, and under 2 GiB of text');
        }
        $capacity = min($most, $length + intdiv($length, 4));
        $buffer = Tensor::zeros([$capacity, ...$row], $this->buffer->dtype(), $this->buffer->device());
        $buffer->narrow(0, 0, $this->length)->copy_($this->rows());
        return new self($buffer, $this->length, (object) ['filled' => $this->length]);
    }
}
