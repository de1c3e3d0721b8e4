<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * The keys and values of the tokens so far, so that generating a token does not recompute the earlier ones.
 *
 * The beams of a beam search share one cache. Each step appends a slot for each beam, and a mask shows a beam only the
 * slots of its ancestors. So the prompt is stored once, and reordering the beams copies no keys.
 *
 * A new shape would need a new execution plan. So positions are tensors, and the length is rounded up to `STEP`.
 *
 * @internal
 */
final class KeyValueCache
{
    private const STEP = 64;

    /** @var array<int, Tensor> By layer, of shape [2, 1, heads, capacity, head width]. */
    private array $stored = [];

    /** How many slots are filled, and how many of them by the prompt. */
    private int $length = 0;
    private int $promptLength = 0;

    /** The slots of this step's tokens, one for each beam. It is null while the prompt is read. */
    private ?Tensor $slots = null;

    /** The slots that each beam attends to, of shape [beams, slots]. It is null while the prompt is read. */
    private ?Tensor $visible = null;

    /** @param ?EncoderOutput $source what a decoder with cross-attention attends to */
    public function __construct(
        public readonly ?EncoderOutput $source = null,
    ) {}

    /**
     * Starts a forward pass, and gives the positions of its tokens.
     *
     * @param Tensor $ids of shape [1, tokens]: the prompt at first, and then a token for each beam
     */
    public function advance(Tensor $ids): Tensor
    {
        [$isPrompt, $device] = [$this->length === 0, $ids->device()];
        $slots = Tensor::arange($this->length, $this->length + $ids->size(1), device: $device);
        $this->length += $ids->size(1);
        if ($isPrompt) {
            $this->promptLength = $this->length;
            return $slots;
        }
        $all = Tensor::arange($this->span(), device: $device);
        $earlier = $this->visible ?? $all->lt($this->promptLength);
        $earlier = $earlier->size(-1) < count($all)
            ? F::pad($earlier, [0, count($all) - $earlier->size(-1)])
            : $earlier;
        [$this->slots, $this->visible] = [$slots, $earlier->logicalOr($all->eq($slots->unsqueeze(1)))];
        return $this->positions($slots, count($slots));
    }

    /** @param list<int> $parents for each beam of the next step, the beam of the last step that it continues */
    public function reorder(array $parents): void
    {
        $visible = $this->visible;
        $this->visible = $visible === null
            ? null
            : $visible->indexSelect(0, Tensor::from($parents, device: $visible->device()));
    }

    /** Which of the keys from `append()` each beam may attend to. It is null while the prompt is read. */
    public function mask(): ?Tensor
    {
        return $this->visible;
    }

    /** The position in its text of each of those keys. It is null while the prompt is read. */
    public function keyPositions(): ?Tensor
    {
        $slots = $this->slots;
        return $slots === null
            ? null
            : $this->positions(Tensor::arange($this->span(), device: $slots->device()), count($slots));
    }

    /**
     * Stores a layer's new keys and values, each of shape [1, heads, tokens, head width].
     *
     * @return ?Tensor all keys and values so far, stacked and padded; or null if there are no earlier ones
     */
    public function append(int $layer, Tensor $keys, Tensor $values): ?Tensor
    {
        [$stored, $fresh] = [$this->reserve($layer, $keys), Tensor::stack([$keys, $values])];
        if ($this->slots === null) {
            $stored->narrow(3, 0, $this->length)->copy_($fresh);
            return null;
        }
        $stored[[':', ':', ':', $this->slots]] = $fresh;
        return $stored;
    }

    /** In the prompt a slot is its own position. After it, each position takes a slot for each beam. */
    private function positions(Tensor $slots, int $beams): Tensor
    {
        $start = $this->promptLength;
        return $beams === 1 ? $slots : $slots->sub($start)->div($beams, 'floor')->add($start)->minimum($slots);
    }

    private function span(): int
    {
        return self::STEP * intdiv($this->length + self::STEP - 1, self::STEP);
    }

    private function reserve(int $layer, Tensor $keys): Tensor
    {
        $shape = [2, 1, $keys->size(1), $this->span(), $keys->size(3)];
        $stored = $this->stored[$layer] ?? Tensor::zeros($shape, device: $keys->device());
        $missing = $this->span() - $stored->size(3);
        $this->stored[$layer] = $missing > 0 ? F::pad($stored, [0, 0, 0, max($missing, $stored->size(3))]) : $stored;
        return $this->stored[$layer]->narrow(3, 0, $this->span());
    }
}
