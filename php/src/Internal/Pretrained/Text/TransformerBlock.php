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
 * One layer of any family: self-attention, cross-attention if it follows an encoder, and a feed-forward network. Each
 * has a residual connection and a norm. The names of the properties are part of saved checkpoints.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each optional part of a spec is one branch.
 */
final class TransformerBlock extends Module
{
    private readonly Attention $attention;
    private readonly LayerNorm|RMSNorm|null $attentionNorm;
    private readonly ?Attention $crossAttention;
    private readonly LayerNorm|RMSNorm|null $crossNorm;
    private readonly ?Linear $gate;

    /** Gives the gate too, in its first half, if the family publishes the two projections as one. */
    private readonly Linear $up;

    private readonly Linear $down;
    private readonly LayerNorm|RMSNorm $outputNorm;

    /** Gemma normalises a sublayer's output as well as its input. */
    private readonly LayerNorm|RMSNorm|null $postAttentionNorm;
    private readonly LayerNorm|RMSNorm|null $postFeedForwardNorm;

    /** LayerScale: a learned factor for each feature of a sublayer's output. */
    private readonly ?Tensor $attentionScale;
    private readonly ?Tensor $feedForwardScale;

    public function __construct(
        private readonly TransformerSpec $spec,
        Loader $loader,
        int $layer,
    ) {
        [$width, $inner, $bias] = [$spec->width, $spec->innerWidth, $spec->feedForwardBias];
        $this->attention = new Attention($spec, $loader, $layer);
        $this->attentionNorm = $layer === 0 && $spec->skipsFirstNorm ? null : $spec->norm($loader, 'attentionNorm');
        $this->crossAttention = $loader->has('crossQuery') ? new Attention($spec, $loader, $layer, true) : null;
        $this->crossNorm = $spec->optionalNorm($loader, 'crossNorm');
        $isFused = $spec->isGated && $loader->has('gateUp');
        $this->gate = $spec->isGated && !$isFused ? $loader->linear('gate', $width, $inner, $bias) : null;
        $this->up = $loader->linear($isFused ? 'gateUp' : 'up', $width, $isFused ? 2 * $inner : $inner, $bias);
        $this->down = $loader->linear('down', $inner, $width, $bias);
        $this->outputNorm = $spec->norm($loader, 'feedForwardNorm');
        $this->postAttentionNorm = $spec->optionalNorm($loader, 'postAttentionNorm');
        $this->postFeedForwardNorm = $spec->optionalNorm($loader, 'postFeedForwardNorm');
        $scale = static fn(string $part): ?Tensor => (
            $loader->has($part) ? $loader->tensor($part, [$width], 'lambda1') : null
        );
        $this->attentionScale = $scale('attentionScale');
        $this->feedForwardScale = $scale('feedForwardScale');
    }

    /**
     * @param bool $firstOnly whether to compute only each text's first token
     * @param ?Packing $packing how `$x` is packed, if it is
     */
    public function forward(Tensor $x, AttentionInputs $inputs, bool $firstOnly, ?Packing $packing): Tensor
    {
        $context = $this->input($this->attentionNorm, $x);
        $first = static fn(Tensor $all): Tensor => $packing?->firsts($all) ?? $all->narrow(1, 0, 1);
        [$x, $queries] = $firstOnly ? [$first($x), $first($context)] : [$x, $context];
        $attended = Hooks::call($this->attention, $queries, $context, $inputs, $packing);
        $attended = Hooks::call($this->postAttentionNorm, $attended);
        $x = $this->residual($this->attentionNorm, $x, $attended, $this->attentionScale);

        [$cross, $source] = [$this->crossAttention, $inputs->source];
        if ($cross !== null) {
            assert($source !== null, "a decoder is given its encoder's output");
            $queries = $this->input($this->crossNorm, $x);
            $attended = $cross->across($queries, $source, $inputs->pass !== null, $packing);
            $x = $this->residual($this->crossNorm, $x, $attended, null);
        }

        $output = $this->feedForward($this->input($this->outputNorm, $x));
        $output = Hooks::call($this->postFeedForwardNorm, $output);
        return $this->residual($this->outputNorm, $x, $output, $this->feedForwardScale);
    }

    private function feedForward(Tensor $x): Tensor
    {
        $activate = $this->spec->activation->apply(...);
        if ($this->gate !== null) {
            $inner = $activate(Hooks::call($this->gate, $x))->mul(Hooks::call($this->up, $x));
        } elseif ($this->spec->isGated) {
            [$gate, $up] = Hooks::call($this->up, $x)->chunk(2, -1);
            $inner = $activate($gate)->mul($up);
        } else {
            $inner = $activate(Hooks::call($this->up, $x));
        }
        $drops = $this->training() && $this->spec->innerDropout > 0;
        return Hooks::call($this->down, $drops ? F::dropout($inner, $this->spec->innerDropout) : $inner);
    }

    /** A sublayer's input, which is normalised first in a pre-norm model. */
    private function input(LayerNorm|RMSNorm|null $norm, Tensor $x): Tensor
    {
        return $this->spec->normFirst && $norm !== null ? Hooks::call($norm, $x) : $x;
    }

    /** Adds a sublayer's output to its input. A post-norm model normalises the sum. */
    private function residual(LayerNorm|RMSNorm|null $norm, Tensor $x, Tensor $output, ?Tensor $scale): Tensor
    {
        $output = $this->training() ? F::dropout($output, $this->spec->dropout) : $output;
        $output = $scale === null ? $output : $output->mul($scale);
        return $this->spec->normFirst || $norm === null ? $x->add($output) : Hooks::call($norm, $output->add($x));
    }
}
