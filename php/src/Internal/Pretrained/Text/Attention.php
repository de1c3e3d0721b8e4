<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * Multi-head attention. A group of query heads may share one head of keys and values.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each optional part of a spec is one branch.
 */
final class Attention extends Module
{
    /** The attention op sums in another order when it has fewer queries than this, which changes the last bits. */
    private const FUSED_QUERIES = 8;

    /** How many queries `attendInBlocks()` takes at a time. */
    private const BLOCK = 256;

    /** A block's keys start at a multiple of this, so that the op's tiles lie as they would in the whole text. */
    private const KEY_ALIGNMENT = 64;

    /** Gives the keys and values too, if the family publishes the three projections as one. */
    private readonly Linear $query;

    private readonly ?Linear $key;
    private readonly ?Linear $value;
    private readonly Linear $output;

    /** These normalise each head, before it is rotated. */
    private readonly LayerNorm|RMSNorm|null $queryNorm;
    private readonly LayerNorm|RMSNorm|null $keyNorm;

    /** @param bool $isCross whether to load the layer's cross-attention, and not its self-attention */
    public function __construct(
        private readonly TransformerSpec $spec,
        Loader $loader,
        private readonly int $layer,
        bool $isCross = false,
    ) {
        [$query, $key, $value, $output] = $isCross
            ? ['crossQuery', 'crossKey', 'crossValue', 'crossOutput']
            : ['query', 'key', 'value', 'attentionOutput'];
        [$queries, $keys] = [$spec->heads * $spec->headWidth, $spec->keyValueHeads * $spec->headWidth];
        [$width, $bias, $isFused] = [$spec->width, $spec->attentionBias, !$loader->has($query)];
        $this->query = $isFused
            ? $loader->linear('queryKeyValue', $width, $queries + (2 * $keys), $bias)
            : $loader->linear($query, $width, $queries, $bias);
        $this->key = $isFused ? null : $loader->linear($key, $width, $keys, $spec->keyBias);
        $this->value = $isFused ? null : $loader->linear($value, $width, $keys, $bias);
        $this->output = $loader->linear($output, $queries, $width, $spec->attentionOutputBias);
        $this->queryNorm = $spec->optionalNorm($loader, "{$query}Norm", $spec->headWidth);
        $this->keyNorm = $spec->optionalNorm($loader, "{$key}Norm", $spec->headWidth);
    }

    /** Self-attention. `$x` is the whole of `$context`, or only each text's first token, which is never packed. */
    public function forward(Tensor $x, Tensor $context, AttentionInputs $inputs, ?Packing $packing): Tensor
    {
        $ownPacking = $x === $context ? $packing : null;
        $queries = $this->heads($this->query, $x, $ownPacking);
        [$queries, $keys, $values] = $this->key === null
            ? $queries->split([$this->spec->heads, $this->spec->keyValueHeads, $this->spec->keyValueHeads], 1)
            : [$queries, ...$this->keysAndValues($context, $packing)];
        $queries = $this->positioned($queries, $this->queryNorm, $inputs);
        $keys = $this->positioned($keys, $this->keyNorm, $inputs);
        $pass = $inputs->pass;
        if ($pass instanceof TokenPass) {
            $scale = $this->spec->scoreScale ?? (1 / sqrt($this->spec->headWidth));
            return $this->merge($pass->attend($this->layer, [$queries, $keys, $values], $inputs, $scale), null);
        }
        return $this->merge($this->attendToText([$queries, $keys, $values], $inputs, $x === $context), $ownPacking);
    }

    /** @param array{Tensor, Tensor, Tensor} $heads the queries, keys and values of consecutive tokens */
    private function attendToText(array $heads, AttentionInputs $inputs, bool $pads): Tensor
    {
        [$queries, $keys, $values] = $heads;
        $count = $keys->size(2);
        if ($inputs->pass instanceof PromptPass) {
            [$keys, $values] = $inputs->pass->append($this->layer, $keys, $values);
        }
        $length = $keys->size(2);
        return $length > min($count, $inputs->window ?? $count)
            ? $this->attendInBlocks($queries, $keys, $values, $inputs->mask, $inputs->window ?? $length)
            : $this->attend($queries, $keys, $values, $inputs->mask, $pads, $this->spec->isCausal);
    }

    /** Cross-attention: the tokens of `$x` attend to the encoder's output. */
    public function across(Tensor $x, EncoderOutput $source, bool $isGenerating, ?Packing $packing): Tensor
    {
        // Generation reads them at every step, which is faster if each head's lie together.
        $project = function (Tensor $states) use ($isGenerating): array {
            [$keys, $values] = $this->keysAndValues($states, null);
            return $isGenerating ? [$keys->contiguous(), $values->contiguous()] : [$keys, $values];
        };
        [$keys, $values] = $source->keysAndValues($this->layer, $project);
        $queries = $this->heads($this->query, $x, $packing);
        return $this->merge($this->attend($queries, $keys, $values, $source->mask, !$isGenerating, false), $packing);
    }

    /** @param bool $pads whether to pad a short text, so that it gets the same bits alone as in a batch of longer ones */
    private function attend(
        Tensor $queries,
        Tensor $keys,
        Tensor $values,
        ?Tensor $mask,
        bool $pads,
        bool $isCausal,
    ): Tensor {
        $count = $queries->size(2);
        $missing = $pads ? self::FUSED_QUERIES - $count : 0;
        $pad = static fn(Tensor $rows): Tensor => $missing > 0 ? F::pad($rows, [0, 0, 0, $missing]) : $rows;
        $attended = F::scaledDotProductAttention(
            $pad($queries),
            $keys,
            $values,
            $mask === null || $mask->size(-2) === 1 ? $mask : $pad($mask),
            dropoutP: $this->training() ? $this->spec->attentionDropout : 0.0,
            isCausal: $isCausal,
            scale: $this->spec->scoreScale,
            enableGqa: $this->spec->keyValueHeads !== $this->spec->heads,
        );
        return $missing > 0 ? $attended->narrow(2, 0, $count) : $attended;
    }

    /**
     * Sliding-window attention, of queries that belong to the last keys. Each block of queries gets only the keys near
     * it, so the cost is linear in the length.
     */
    private function attendInBlocks(
        Tensor $queries,
        Tensor $keys,
        Tensor $values,
        ?Tensor $padding,
        int $window,
    ): Tensor {
        [$length, $device, $blocks] = [$keys->size(2), $queries->device(), []];
        $first = $length - $queries->size(2);
        for ($start = $first; $start < $length; $start += self::BLOCK) {
            $end = min($length, $start + self::BLOCK);
            $from = self::KEY_ALIGNMENT * intdiv(max(0, $start - $window + 1), self::KEY_ALIGNMENT);
            $to = $this->spec->isCausal ? $end : min($length, $end + $window - 1);
            $positions = Tensor::arange($start, $end, device: $device)->unsqueeze(1);
            $distances = Tensor::arange($from, $to, device: $device)->sub($positions);
            $near = $distances->gt(-$window)->logicalAnd($distances->lt($this->spec->isCausal ? 1 : $window));
            $blocks[] = $this->attend(
                $queries->narrow(2, $start - $first, $end - $start),
                $keys->narrow(2, $from, $to - $from),
                $values->narrow(2, $from, $to - $from),
                $padding?->narrow(3, $from, $to - $from)->logicalAnd($near) ?? $near,
                pads: true,
                isCausal: false,
            );
        }
        return count($blocks) === 1 ? $blocks[0] : Tensor::cat($blocks, 2);
    }

    /** Queries or keys, normalised and rotated if the family does so. */
    private function positioned(Tensor $heads, LayerNorm|RMSNorm|null $norm, AttentionInputs $inputs): Tensor
    {
        [$heads, $rotary] = [Hooks::call($norm, $heads), $this->spec->rotary];
        return $rotary === null || $inputs->rotation === null ? $heads : $rotary->rotate($heads, ...$inputs->rotation);
    }

    /** @return array{Tensor, Tensor} */
    private function keysAndValues(Tensor $context, ?Packing $packing): array
    {
        [$key, $value] = [$this->key, $this->value];
        assert($key !== null && $value !== null, 'the projections are separate');
        return [$this->heads($key, $context, $packing), $this->heads($value, $context, $packing)];
    }

    /** A projection, split into heads: of shape [batch, heads, tokens, head width]. */
    private function heads(Linear $projection, Tensor $x, ?Packing $packing): Tensor
    {
        $projected = Hooks::call($projection, $x);
        return ($packing?->unpack($projected) ?? $projected)
            ->unflatten(2, [-1, $this->spec->headWidth])
            ->transpose(1, 2);
    }

    private function merge(Tensor $heads, ?Packing $packing): Tensor
    {
        $merged = $heads->transpose(1, 2)->flatten(2);
        return Hooks::call($this->output, $packing?->pack($merged) ?? $merged);
    }
}
