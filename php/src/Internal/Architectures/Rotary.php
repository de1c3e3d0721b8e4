<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Config;
use Talario\Tensor;

/**
 * Rotary positions: each pair of a head's features turns by an angle that grows with the token's position.
 *
 * @internal
 */
final class Rotary
{
    private function __construct(
        private readonly Tensor $cos,
        private readonly Tensor $sin,
    ) {}

    /** The angle of each pair at position 1. */
    public static function frequencies(Config $config, int $headWidth): Tensor
    {
        $rope = $config->part($config->raw('rope_parameters') === null ? 'rope_scaling' : 'rope_parameters');
        $base = $rope->float('rope_theta', $config->float('rope_theta', 10_000.0));
        $plain = Tensor::full([], $base)->pow(Tensor::arange(0, $headWidth, 2)->div($headWidth))->reciprocal();
        return match ($rope->choice(
            $rope->raw('rope_type') === null ? 'type' : 'rope_type',
            ['default', 'linear', 'llama3'],
        )) {
            'default' => $plain,
            'linear' => $plain->div($rope->float('factor')),
            default => self::stretched($plain, $rope),
        };
    }

    public static function at(Tensor $positions, Tensor $frequencies): self
    {
        $angles = $positions->unsqueeze(1)->mul($frequencies);
        return new self($angles->cos(), $angles->sin());
    }

    /** Of shape [batch, heads, tokens, width], where a feature pairs with the one half a head further on. */
    public function turn(Tensor $heads): Tensor
    {
        [$x, $y] = $heads->chunk(2, -1);
        return Tensor::cat([
            $x->mul($this->cos)->sub($y->mul($this->sin)),
            $y->mul($this->cos)->add($x->mul($this->sin)),
        ], -1);
    }

    /** Llama 3 slows the pairs that turned little within the context that it was first trained on. */
    private static function stretched(Tensor $plain, Config $rope): Tensor
    {
        [$low, $high] = [$rope->float('low_freq_factor'), $rope->float('high_freq_factor')];
        $turns = $plain->mul($rope->size('original_max_position_embeddings') / (2 * M_PI));
        return $plain->div($rope->float('factor'))->lerp($plain, $turns->sub($low)->div($high - $low)->clamp(0, 1));
    }
}
