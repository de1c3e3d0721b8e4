<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Tables;
use Talario\Tensor;

/** @internal */
final class FrameSource implements Source
{
    private ?TensorSource $tensors = null;

    public function __construct(
        private readonly Handle $frame,
        private readonly ?string $label,
    ) {}

    #[Override]
    public function count(): int
    {
        return Frames::count($this->frame);
    }

    #[Override]
    public function width(): int
    {
        return Frames::width($this->frame) - ($this->label === null ? 0 : 1);
    }

    #[Override]
    public function label(): ?string
    {
        return $this->label;
    }

    #[Override]
    public function schema(): array
    {
        return Frames::schema($this->frame);
    }

    #[Override]
    public function slice(int $offset, int $length): self
    {
        return new self(Frames::slice($this->frame, $offset, $length), $this->label);
    }

    #[Override]
    public function take(Tensor $rows): self
    {
        return new self(Frames::take($this->frame, $rows), $this->label);
    }

    #[Override]
    public function frame(): Handle
    {
        return $this->frame;
    }

    #[Override]
    public function labelFrame(): Handle
    {
        return Frames::select($this->frame, [
            $this->label ?? throw new ArgumentException(
                'the dataset has no label; name one with label: or withLabel()',
            ),
        ]);
    }

    #[Override]
    public function tensors(): TensorSource
    {
        return $this->tensors ??= $this->materialize(null);
    }

    /** @param ?list<string> $classes */
    public function materialize(?array $classes): TensorSource
    {
        $features = $this->label === null ? $this->frame : Frames::drop($this->frame, [$this->label]);
        $schema = Frames::schema($features);
        // The elements of a sparse column have no names of their own.
        $names = in_array('sparse', $schema, strict: true) ? null : array_map(strval(...), array_keys($schema));
        $samples = Tables::samples($features);
        if ($this->label === null) {
            return new TensorSource($samples, null, $names);
        }
        $classes ??= Tables::categories($this->frame, $this->label);
        $labels = Tables::labels($this->frame, $this->label, $classes);
        return new TensorSource($samples, $labels, $names, $this->label, $classes);
    }
}
