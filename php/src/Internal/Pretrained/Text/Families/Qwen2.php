<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * Qwen 2 and 2.5, which are Llama with biases for queries, keys and values. The later layers may have a sliding window.
 *
 * @internal
 */
class Qwen2 extends Llama
{
    /** @var ?int The width of a head if config.json has none. Null shares the model's width among the heads. */
    protected const HEAD_WIDTH = null;

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['is_causal' => true, 'mlp_bias' => false, 'use_mrope' => false]);
        [$width, $heads] = [$config->size('hidden_size'), $config->size('num_attention_heads')];
        $maxTokens = $config->size('max_position_embeddings', 32_768);
        $firstLocal = $config->size('max_window_layers', 28, least: 0);
        [$bias, $outputBias] = $this->biases($config);
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $maxTokens,
            layers: $config->size('num_hidden_layers'),
            width: $width,
            heads: $heads,
            innerWidth: $config->size('intermediate_size'),
            activation: Activation::of($config, 'hidden_act', 'silu'),
            normEps: $config->float('rms_norm_eps', 1e-6),
            isGated: true,
            normFirst: true,
            isRmsNorm: true,
            isCausal: true,
            rotary: $this->rotary($config, $maxTokens),
            window: $this->window($config),
            globalLayers: self::globalLayers($config, static fn(int $layer): bool => $layer < $firstLocal),
            headWidth: $config->size('head_dim', static::HEAD_WIDTH ?? intdiv($width, $heads)),
            keyValueHeads: $config->size('num_key_value_heads', $heads),
            attentionBias: $bias,
            attentionOutputBias: $outputBias,
            feedForwardBias: false,
            tiesOutput: $config->flag('tie_word_embeddings'),
        );
    }

    /** @return array{bool, bool} whether attention's inputs have biases, and whether its output has one */
    protected function biases(Config $config): array
    {
        $config->expect(['attention_bias' => true]);
        return [true, false];
    }

    #[Override]
    protected function window(Config $config): ?int
    {
        $window = $config->sizeOrOff('sliding_window', 4096);
        return $config->flag('use_sliding_window') ? $window : null;
    }
}
