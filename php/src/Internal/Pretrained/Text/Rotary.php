<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;
use Talario\Tensor;

/**
 * Rotary position embeddings (RoPE): each pair of a head's features rotates by an angle that grows with the position.
 *
 * @internal
 */
final class Rotary
{
    private readonly float $base;

    /** The frequencies are divided by this, to lengthen the context. */
    private readonly ?float $factor;

    /** @var ?array{low: float, high: float, context: int} Llama 3 divides only the low frequencies. */
    private readonly ?array $band;

    /**
     * @param Config $rope the `rope_parameters` in the model's `$config`
     * @param float $base applies if they have no `rope_theta`
     * @param bool $isInterleaved whether a feature pairs with its neighbour, and not with the one half a head further on
     * @param ?Tensor $divisors one for each frequency, which is how a GGUF file gives Llama 3's scaling
     */
    public function __construct(
        Config $config,
        Config $rope,
        float $base,
        int $maxTokens,
        public readonly bool $isInterleaved = false,
        private readonly ?Tensor $divisors = null,
    ) {
        // Older files call them rope_scaling.
        $rope = $config->items('rope_scaling') === [] ? $rope : $config->part('rope_scaling');
        $types = ['default' => 'default', 'linear' => 'linear', 'llama3' => 'llama3'];
        $type = $rope->choice('rope_type', $types, $rope->string('type', 'default'));
        $context = 'original_max_position_embeddings';
        $this->base = $rope->float('rope_theta', $base);
        $this->factor = $type === 'default' ? null : $rope->float('factor');
        if ($this->factor !== null && $this->factor <= 0) {
            throw $rope->unsupported('factor', 'it must be above 0');
        }
        $this->band = $type === 'llama3'
            ? [
                'low' => $rope->float('low_freq_factor'),
                'high' => $rope->float('high_freq_factor'),
                'context' => $config->size($context, $rope->size($context, $maxTokens)),
            ] : null;
        $config->expect(['partial_rotary_factor' => 1]);
        $rope->expect(['partial_rotary_factor' => 1]);
        $rope->refuseOthers(['factor', $context]);
    }

    /** The angle of each pair at position 1. */
    public function frequencies(int $headWidth): Tensor
    {
        $plain = Tensor::full([], $this->base)->pow(Tensor::arange(0, $headWidth, 2)->div($headWidth))->reciprocal();
        $slowed = $this->factor === null ? $plain : $plain->div($this->factor);
        if ($this->band === null) {
            return $this->divisors === null ? $slowed : $slowed->div($this->divisors);
        }
        ['low' => $low, 'high' => $high, 'context' => $context] = $this->band;
        $turns = $plain->mul($context / (2 * M_PI));
        return $slowed->lerp($plain, $turns->sub($low)->div($high - $low)->clamp(0, 1));
    }

    /** Rotates heads of shape [batch, heads, tokens, width]. The result has the first feature of each pair in its first half. */
    public function rotate(Tensor $heads, Tensor $cos, Tensor $sin, Tensor $minusSin): Tensor
    {
        [$x, $y] = $this->isInterleaved ? $heads->unflatten(-1, [-1, 2])->unbind(-1) : $heads->chunk(2, -1);
        // Both halves have one formula, so a GPU computes them in one launch.
        return Tensor::cat([$x->mul($cos)->add($y->mul($minusSin)), $y->mul($cos)->add($x->mul($sin))], -1);
    }
}
