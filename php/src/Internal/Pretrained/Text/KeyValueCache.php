<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * The keys and values of the tokens so far, so that generating a token does not recompute the earlier ones. Each token
 * has a slot, and a `DecodingContext` knows which.
 *
 * @internal
 */
final class KeyValueCache
{
    /** The attention kernels take heads whose width is a multiple of this. */
    private const GRANULE = 16;

    /** @var array<int, Tensor> By layer, of shape [2, heads, slots, head width]: the keys, then the values. */
    private array $layers = [];

    private int $capacity = 0;

    public function __construct(
        private readonly TransformerSpec $spec,
        private readonly string $device,
    ) {}

    /** A size of at least `$needed`. It changes seldom as that grows, since each new size needs a new plan. */
    public static function grown(int $size, int $needed): int
    {
        return $needed <= $size ? $size : 256 * intdiv(max($needed, $size + ($size >> 2)) + 255, 256);
    }

    /** Makes room for this many slots, and returns whether that moved the cache. */
    public function reserve(int $slots): bool
    {
        [$before, $this->capacity] = [$this->capacity, self::grown($this->capacity, $slots)];
        return $this->capacity > $before;
    }

    public function layer(int $layer): Tensor
    {
        $width = self::GRANULE * intdiv($this->spec->headWidth + self::GRANULE - 1, self::GRANULE);
        $shape = [2, $this->spec->keyValueHeads, $this->capacity, $width];
        $stored = $this->layers[$layer] ?? Tensor::zeros($shape, device: $this->device);
        $missing = $this->capacity - $stored->size(2);
        return $this->layers[$layer] = $missing > 0 ? F::pad($stored, [0, 0, 0, $missing]) : $stored;
    }
}
