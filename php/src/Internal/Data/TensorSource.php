<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Override;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Handle;
use Talario\Internal\Support\Show;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Rows in tensors.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Labels, names, classes and provenance may each be absent.
 */
final class TensorSource implements Source
{
    /**
     * @param ?list<string> $names of the samples' columns, if they came from a table
     * @param ?list<string> $classes the text that each label stands for
     * @param ?Handle $provenance how the table's columns were read from text
     */
    public function __construct(
        public readonly Tensor $samples,
        public readonly ?Tensor $labels,
        public readonly ?array $names = null,
        public readonly string $labelName = 'label',
        public readonly ?array $classes = null,
        public readonly ?Handle $provenance = null,
    ) {}

    #[Override]
    public function count(): int
    {
        return count($this->samples);
    }

    #[Override]
    public function width(): int
    {
        return (int) array_product(array_slice($this->samples->shape(), 1));
    }

    #[Override]
    public function label(): ?string
    {
        return $this->labels === null ? null : $this->labelName;
    }

    #[Override]
    public function schema(): array
    {
        $type = static fn(Tensor $cells): string => match (true) {
            $cells->isFloatingPoint() => 'float',
            $cells->dtype() === DType::Bool => 'bool',
            default => 'int',
        };
        $schema = array_fill_keys($this->columns(), $type($this->samples));
        return $this->labels === null
            ? $schema
            : $schema + [$this->labelName => $this->classes === null ? $type($this->labels) : 'string'];
    }

    /** @return array<array-key, mixed> */
    #[Override]
    public function formats(array $columns): array
    {
        return $this->provenance === null ? [] : Tables::formats($this->provenance, $columns);
    }

    #[Override]
    public function slice(int $offset, int $length): self
    {
        return $this->with(
            $this->samples->narrow(0, $offset, $length),
            $this->labels?->narrow(0, $offset, $length),
            $this->provenanceOf($offset, $length),
        );
    }

    #[Override]
    public function take(Tensor $rows): self
    {
        $take = static fn(Tensor $all): Tensor => $all->indexSelect(0, $rows->to($all->device()));
        return $this->with(
            $take($this->samples),
            $this->labels === null ? null : $take($this->labels),
            $this->provenanceOf($rows),
        );
    }

    #[Override]
    public function frame(): Handle
    {
        $frame = Tables::fromMatrix(self::matrix($this->samples, 'samples'), $this->columns(), null, $this->provenance);
        return $this->labels === null ? $frame : Tables::join($frame, $this->labelFrame());
    }

    #[Override]
    public function labelFrame(): Handle
    {
        $labels = $this->labels ?? throw new ArgumentException('the dataset has no labels');
        return Tables::fromMatrix(
            self::matrix($labels, 'labels'),
            [$this->labelName],
            $this->classes,
            $this->provenance,
        );
    }

    #[Override]
    public function samples(): Tensor
    {
        return $this->samples;
    }

    /** It drops the original text of cells, which would otherwise have to be sliced for each batch. */
    #[Override]
    public function tensors(): self
    {
        $formats = $this->provenance === null ? null : Tables::withoutSpelling($this->provenance);
        return $formats === null ? $this : $this->with($this->samples, $this->labels, $formats);
    }

    /**
     * These rows and then those of the others. Null unless all are tensors with the same columns and classes.
     *
     * @param list<Source> $others
     */
    public function followedBy(array $others): ?self
    {
        [$samples, $labels, $provenances] = [[$this->samples], [$this->labels], []];
        foreach ($others as $other) {
            if (!$other instanceof self || $other->meaning() !== $this->meaning()) {
                return null;
            }
            [$samples[], $labels[], $provenances[]] = [$other->samples, $other->labels, $other->provenance];
        }
        return $this->with(
            Tensor::cat($samples),
            $this->labels === null ? null : Tensor::cat(array_values(array_filter($labels))),
            $this->provenance === null
                ? null
                : Tables::concatProvenance($this->provenance, $provenances, array_map(count(...), $samples)),
        );
    }

    /** @return array{?list<string>, ?string, ?list<string>} */
    private function meaning(): array
    {
        return [$this->names, $this->label(), $this->classes];
    }

    private function provenanceOf(Tensor|int $rows, ?int $length = null): ?Handle
    {
        return $this->provenance === null
            ? null
            : Tables::pickProvenance($this->provenance, $rows, $length) ?? $this->provenance;
    }

    private function with(Tensor $samples, ?Tensor $labels, ?Handle $provenance): self
    {
        return new self($samples, $labels, $this->names, $this->labelName, $this->classes, $provenance);
    }

    /** @return list<string> */
    private function columns(): array
    {
        $width = self::matrix($this->samples, 'samples')->size(1);
        return $this->names ?? array_map(strval(...), array_keys(array_fill(0, max(0, $width), null)));
    }

    private static function matrix(Tensor $tensor, string $noun): Tensor
    {
        if ($tensor->dim() > 2) {
            throw new ShapeException("{$noun} of shape " . Show::value($tensor->shape()) . ' are not a table');
        }
        return $tensor->dim() === 2 ? $tensor : $tensor->unsqueeze(1);
    }
}
