<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Generator;
use Override;
use Talario\Dataset;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Data\TensorSource;

/**
 * The rows of a `Dataset`. A batch is `[$samples, $labels]`, where the samples are one tensor, or named columns.
 *
 * @internal
 */
final class DatasetSamples extends Samples
{
    public readonly ?Columns $columns;

    private ?TensorSamples $tensors = null;

    /** @param Columns|array<array-key, mixed>|null $columns */
    public function __construct(
        public readonly Dataset $data,
        Columns|array|null $columns = null,
    ) {
        $this->columns = is_array($columns) ? new Columns($columns) : $columns;
        $this->columns?->select($data);
    }

    #[Override]
    public function count(): int
    {
        return count($this->data);
    }

    /** A table's sample is a row of its cells, so that a collate function can read text. */
    #[Override]
    public function sample(int $index): mixed
    {
        $source = $this->data->source();
        return $source instanceof TensorSource && $source->names === null
            ? $this->tensors()->sample($index)
            : $this->data->slice($index, 1)->rows()->current();
    }

    #[Override]
    public function isRandom(): bool
    {
        return false;
    }

    #[Override]
    public function fingerprint(): array
    {
        return Fingerprint::of($this->data) + ['inputs' => Fingerprint::ofValue($this->columns?->inputs)];
    }

    #[Override]
    public function batches(Epoch $epoch, Generator $spans): Generator
    {
        $isSparse = $this->data->source() instanceof FrameSource && in_array('sparse', $this->data->schema(), true);
        return match (true) {
            $epoch->collate !== null => parent::batches($epoch, $spans),
            $isSparse => $this->densified($epoch, $spans),
            default => $this->tensors()->batches($epoch, $spans),
        };
    }

    /**
     * @param Generator<array{int, int}> $spans
     * @return Generator<mixed>
     */
    private function densified(Epoch $epoch, Generator $spans): Generator
    {
        foreach ($spans as [$start, $length]) {
            yield $this->convert($this->data->take($epoch->indices->narrow(0, $start, $length)));
        }
    }

    private function tensors(): TensorSamples
    {
        return $this->tensors ??= new TensorSamples($this->convert($this->data));
    }

    /** @return list<mixed> */
    private function convert(Dataset $data): array
    {
        [$samples, $source] = [$this->columns?->tensors($data) ?? Columns::matrix($data), $data->source()];
        if ($data->label() === null) {
            return [$samples];
        }
        // A table's labels are converted without its other columns, which need not be numbers.
        $labels = $source instanceof FrameSource ? new FrameSource($source->labelFrame(), $data->label()) : $source;
        return [$samples, $labels->tensors()->labels];
    }
}
