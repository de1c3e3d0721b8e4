<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\DType;
use Talario\Internal\Support\Memory;
use Talario\Tensor;

/**
 * An immutable list of strings in two tensors, as in Arrow: all their bytes, and the offsets between them.
 * Opening it reads nothing, and it takes none of PHP's memory.
 *
 * @internal
 */
final class StringColumn
{
    private function __construct(
        private readonly Column $bytes,
        private readonly Column $offsets,
    ) {}

    public static function of(Tensor $bytes, Tensor $offsets): self
    {
        return new self(Column::of($bytes), Column::of($offsets));
    }

    /** @return array{Tensor, Tensor} the arguments of `of()` */
    public function tensors(): array
    {
        return [$this->bytes->rows(), $this->offsets->rows()];
    }

    public function count(): int
    {
        return $this->offsets->length - 1;
    }

    /** A string, or the part of it between two byte offsets. */
    public function get(int $row, int $start = 0, ?int $end = null): string
    {
        /** @var array{int, int} $bounds */
        $bounds = $this->offsets->rows()->narrow(0, $row, 2)->toArray();
        $end ??= $bounds[1] - $bounds[0];
        return $this->bytes
            ->rows()
            ->narrow(0, $bounds[0] + $start, $end - $start)
            ->toBytes();
    }

    /** @return iterable<int, string> */
    public function all(): iterable
    {
        Memory::expect((2 * $this->bytes->length) + (160 * $this->count()), 'the ids of the index');
        /** @var list<int> $offsets */
        $offsets = $this->offsets->rows()->toArray();
        $bytes = $this->bytes->rows()->toBytes();
        for ($row = 0; $row < $this->count(); $row++) {
            yield $row => substr($bytes, $offsets[$row], $offsets[$row + 1] - $offsets[$row]);
        }
    }

    /** @param list<string> $strings */
    public function with(array $strings): self
    {
        [$end, $ends] = [$this->bytes->length, []];
        foreach ($strings as $string) {
            $end += strlen($string);
            $ends[] = $end;
        }
        Memory::expect($end - $this->bytes->length, 'adding to the index');
        $bytes = Tensor::fromBytes(implode('', $strings), [$end - $this->bytes->length], DType::UInt8, 'cpu');
        return new self($this->bytes->with($bytes), $this->offsets->with(Tensor::from($ends, DType::Int64, 'cpu')));
    }

    /**
     * @param list<int> $removed rows, in ascending order
     * @param Tensor $kept all other rows
     */
    public function without(array $removed, Tensor $kept): self
    {
        [$bytes, $offsets] = $this->tensors();
        $lengths = $offsets->indexSelect(0, $kept->add(1))->sub($offsets->indexSelect(0, $kept));
        // Whole runs of strings are copied, since a list of each byte's position would be 8 times their size.
        [$runs, $first] = [[], 0];
        foreach ([...$removed, $this->count()] as $row) {
            [$start, $end] = [(int) $offsets[$first]->item(), (int) $offsets[$row]->item()];
            $runs[] = $bytes->narrow(0, $start, $end - $start);
            $first = $row + 1;
        }
        return self::of(Tensor::cat($runs), Tensor::cat([$offsets->narrow(0, 0, 1), $lengths->cumsum(0)]));
    }
}
