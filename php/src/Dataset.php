<?php

declare(strict_types=1);

namespace Talario;

use Countable;
use Generator;
use Override;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\Internal\Native;
use Talario\Internal\Settings;

/** Samples, and optionally a label for each. */
final class Dataset implements Countable
{
    private function __construct(
        private readonly Tensor $samples,
        private readonly ?Tensor $labels,
    ) {}

    /** A dataset of the rows of these tensors. They are not copied or moved. */
    public static function fromTensors(Tensor $samples, ?Tensor $labels = null): self
    {
        if ($samples->dim() === 0 || $labels?->dim() === 0) {
            throw new ShapeException('fromTensors: a tensor of shape [] has no rows');
        }
        if ($labels !== null && count($labels) !== count($samples)) {
            throw new ShapeException(sprintf(
                'fromTensors: there are %d samples but %d labels',
                count($samples),
                count($labels),
            ));
        }
        return new self($samples, $labels);
    }

    /** Reads files in the format of MNIST, plain or gzipped, onto the default device. Integer labels become int64. */
    public static function fromIdx(string $imagesPath, ?string $labelsPath = null): self
    {
        $images = Native::readIdx($imagesPath);
        if ($labelsPath === null) {
            return self::fromTensors($images);
        }
        $labels = Native::readIdx($labelsPath);
        if ($images->dim() < $labels->dim() || $labels->dim() === 0 || count($images) !== count($labels)) {
            throw new FileException(sprintf(
                'fromIdx: the images in %s have shape [%s], which does not go with the labels in %s, of shape [%s]',
                $imagesPath,
                implode(', ', $images->shape()),
                $labelsPath,
                implode(', ', $labels->shape()),
            ));
        }
        return new self($images, $labels->isFloatingPoint() ? $labels : $labels->long());
    }

    public function samples(): Tensor
    {
        return $this->samples;
    }

    public function labels(): ?Tensor
    {
        return $this->labels;
    }

    #[Override]
    public function count(): int
    {
        return count($this->samples);
    }

    /**
     * One pass, as `[$samples, $labels]` on the default device. The last batch may be short, unless `$dropLast`
     * leaves it out. Unshuffled batches of a dataset that is on that device are views of it.
     *
     * @return Generator<int, array{Tensor, ?Tensor}>
     */
    public function batches(int $size, bool $shuffle = false, bool $dropLast = false): Generator
    {
        Settings::atLeast('batches', 1, ['size' => $size]);
        $order = $shuffle ? Tensor::randperm(count($this), device: $this->samples->device()) : null;
        return $this->pass(count($this) - ($dropLast ? count($this) % $size : 0), $size, $order);
    }

    /** @return Generator<int, array{Tensor, ?Tensor}> */
    private function pass(int $count, int $size, ?Tensor $order): Generator
    {
        $device = Engine::defaultDevice();
        for ($start = 0; $start < $count; $start += $length) {
            $length = min($size, $count - $start);
            $rows = $order?->narrow(0, $start, $length);
            $take = static fn(Tensor $all): Tensor => ($rows === null
                ? $all->narrow(0, $start, $length)
                : $all->indexSelect(0, $rows->to($all->device())))->to($device);
            yield [$take($this->samples), $this->labels === null ? null : $take($this->labels)];
        }
    }
}
