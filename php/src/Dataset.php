<?php

declare(strict_types=1);

namespace Talario;

use Closure;
use Countable;
use Generator;
use Override;
use SplFileInfo;
use Stringable;
use Talario\Internal\Data\Combining;
use Talario\Internal\Data\Editing;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\Loading;
use Talario\Internal\Data\Sampling;
use Talario\Internal\Data\Source;
use Talario\Internal\Data\SplitKeys;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;

/**
 * Samples, and optionally a label for each: as a table of typed columns, or as tensors. Either is outside PHP's heap.
 * Operations return a new dataset, which shares what it can.
 */
final class Dataset implements Countable, Stringable
{
    use Combining;
    use Editing;
    use Loading;
    use Sampling;

    /** How many cells `rows()` brings into PHP at a time. */
    private const CELLS_AT_ONCE = 4096;

    private function __construct(
        private readonly Source $source,
        private readonly ?SplitKeys $splitKeys,
    ) {}

    /** @internal */
    public static function of(Source $source, ?SplitKeys $splitKeys = null): self
    {
        return new self($source, $splitKeys);
    }

    /** @internal */
    public function splitKeys(): ?SplitKeys
    {
        return $this->splitKeys;
    }

    /** @internal */
    public function source(): Source
    {
        return $this->source;
    }

    #[Override]
    public function count(): int
    {
        return $this->source->count();
    }

    /** @return array<array-key, string> each column's type: 'float', 'int', 'bool', 'date', 'string' or 'sparse' */
    public function schema(): array
    {
        return $this->source->schema();
    }

    /** The name of the column to predict. */
    public function label(): ?string
    {
        return $this->source->label();
    }

    /**
     * Each row, keyed by column. A missing cell is null, and a date is a string such as '2025-04-03'.
     *
     * @return Generator<int, array<array-key, null|bool|int|float|string>>
     */
    public function rows(): Generator
    {
        $step = intdiv(self::CELLS_AT_ONCE, count($this->schema()) + 1) + 1;
        for ($start = 0; $start < count($this); $start += $step) {
            foreach (Tables::rows($this->slice($start, $step)->source->frame()) as $at => $row) {
                yield $start + $at => $row;
            }
        }
    }

    /** @return list<null|bool|int|float|string> */
    public function column(string $name): array
    {
        return Tables::cells($this->holding($name), $name);
    }

    /** @return list<bool|int|float|string> the values that a column has, in order */
    public function distinct(string $column): array
    {
        return Statistics::distinct($this->holding($column), $column);
    }

    /** A table with a row of statistics for each column. */
    public function describe(): self
    {
        return self::of(new FrameSource(Frames::describe($this->source->frame()), null));
    }

    /** Writes CSV or Parquet, whichever the path ends in. The file is replaced atomically. */
    public function save(string|SplFileInfo $path): void
    {
        Tables::write((string) $path, $this->source->frame());
    }

    /** The first rows, aligned. */
    #[Override]
    public function __toString(): string
    {
        $source = $this->source;
        return $source instanceof TensorSource && max($source->samples->dim(), $source->labels?->dim() ?? 0) > 2
            ? 'samples of shape ' . Show::value($source->samples->shape()) . "\n"
            : Frames::show($source->frame());
    }

    /**
     * The same rows as tensors on the default device. Text labels become their positions in `classes()`.
     *
     * @param ?list<string> $classes those of another dataset, to number the labels as it does
     */
    public function materialize(?array $classes = null): self
    {
        return new self(
            $classes === null
                ? $this->source->tensors()
                : (new FrameSource($this->source->frame(), $this->label()))->withClasses($classes),
            $this->splitKeys,
        );
    }

    /** The samples as one tensor. A table gives all its columns but the label, as a float32 matrix. */
    public function samples(): Tensor
    {
        return $this->source->samples();
    }

    public function labels(): ?Tensor
    {
        return $this->source->tensors()->labels;
    }

    /** @return ?list<string> what each number in `labels()` stands for, if the label is text */
    public function classes(): ?array
    {
        [$source, $label] = [$this->source, $this->label()];
        return match (true) {
            $source instanceof TensorSource => $source->classes,
            $label === null => null,
            default => LabelEncoder::categories($source),
        };
    }

    /**
     * One pass, as `[$samples, $labels]` on the default device. The last batch may be short, unless `$dropLast`
     * leaves it out. Unshuffled batches of a dataset that is on that device are views of it.
     *
     * @return Generator<int, array{Tensor, ?Tensor}>
     */
    public function batches(int $size, bool $shuffle = false, bool $dropLast = false): Generator
    {
        Check::atLeast('batches', 1, ['size' => $size]);
        return self::pass($this->reader($shuffle), count($this) - ($dropLast ? count($this) % $size : 0), $size);
    }

    /**
     * Draws the order of one pass.
     *
     * @internal
     * @return Closure(int, int): array{Tensor, ?Tensor} gives the rows from a start in it, on the default device
     */
    public function reader(bool $shuffle): Closure
    {
        $isSparse = $this->source instanceof FrameSource && in_array('sparse', $this->schema(), strict: true);
        $source = $isSparse ? $this->source : $this->source->tensors();
        $device = $source instanceof TensorSource ? $source->samples->device() : 'cpu';
        $order = $shuffle ? Tensor::randperm(count($this), device: $device) : null;
        return static function (int $start, int $length) use ($source, $order): array {
            $rows = $order === null
                ? $source->slice($start, $length)
                : $source->take($order->narrow(0, $start, $length));
            [$batch, $device] = [$rows->tensors(), Engine::defaultDevice()];
            return [$batch->samples->to($device), $batch->labels?->to($device)];
        };
    }

    /** A table that has this column. For the label of tensors, the samples are not converted. */
    private function holding(string $column): Handle
    {
        return $column === $this->label() ? $this->source->labelFrame() : $this->source->frame();
    }

    /**
     * @param Closure(int, int): array{Tensor, ?Tensor} $read
     * @return Generator<int, array{Tensor, ?Tensor}>
     */
    private static function pass(Closure $read, int $count, int $size): Generator
    {
        for ($start = 0; $start < $count; $start += $length) {
            $length = min($size, $count - $start);
            yield $read($start, $length);
        }
    }
}
