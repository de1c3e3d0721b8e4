<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * The keys and values of the tokens so far, so that each new one costs only its own row.
 *
 * The position is a tensor and the length goes in steps, so one plan serves many tokens.
 *
 * @internal
 */
final class KeyValueCache
{
    private const STEP = 64;

    /** @var array<int, Tensor> By layer, of shape [2, 1, heads, capacity, width]. */
    private array $stored = [];

    private int $length = 0;
    private ?Tensor $position = null;
    private ?Tensor $visible = null;

    public function length(): int
    {
        return $this->length;
    }

    /** @return Tensor the positions of the tokens that come next */
    public function advance(Tensor $ids): Tensor
    {
        $positions = Tensor::arange($this->length, $this->length + $ids->size(1), device: $ids->device());
        $this->position = $this->length === 0 ? null : $positions;
        $this->length += $ids->size(1);
        $this->visible = Tensor::arange($this->span(), device: $ids->device())->lt($this->length)->unsqueeze(0);
        return $positions;
    }

    /** Each is of shape [1, heads, tokens, width]. A group of the queries' heads may share one of keys and values. */
    public function attend(int $layer, Tensor $queries, Tensor $keys, Tensor $values): Tensor
    {
        $stored = $this->room($layer, $keys);
        $fresh = Tensor::stack([$keys, $values]);
        if ($this->position === null) {
            $stored->narrow(3, 0, $this->length)->copy_($fresh);
            return F::scaledDotProductAttention($queries, $keys, $values, isCausal: true, enableGqa: true);
        }
        $stored[[':', ':', ':', $this->position]] = $fresh;
        // With one token, a group's heads can stand in a row as if they were tokens, and nothing is repeated.
        $grouped = $queries->reshape([1, $keys->size(1), -1, $keys->size(3)]);
        return F::scaledDotProductAttention($grouped, $stored[0], $stored[1], $this->visible)->reshape(
            $queries->shape(),
        );
    }

    private function span(): int
    {
        return self::STEP * intdiv($this->length + self::STEP - 1, self::STEP);
    }

    private function room(int $layer, Tensor $keys): Tensor
    {
        $this->stored[$layer] ??= Tensor::zeros([
            2,
            1,
            $keys->size(1),
            $this->span(),
            $keys->size(3),
        ], device: $keys->device());
        if ($this->stored[$layer]->size(3) < $this->span()) {
            $this->stored[$layer] = F::pad($this->stored[$layer], [0, 0, 0, $this->stored[$layer]->size(3)]);
        }
        return $this->stored[$layer]->narrow(3, 0, $this->span());
    }
}
