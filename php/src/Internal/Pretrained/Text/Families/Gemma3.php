<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\Rotary;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * Gemma 3, without the part that reads images. Most layers have a sliding window, and rotary positions of their own.
 *
 * @internal
 */
final class Gemma3 extends TextFamily
{
    protected const BASE = 'model.';

    protected const WRAPPED = [
        'model.language_model.' => 'model.',
        'language_model.' => '',
    ];

    protected const NAMES = [
        'words' => 'model.embed_tokens',
        'attentionNorm' => 'model.layers.{layer}.input_layernorm',
        'query' => 'model.layers.{layer}.self_attn.q_proj',
        'key' => 'model.layers.{layer}.self_attn.k_proj',
        'value' => 'model.layers.{layer}.self_attn.v_proj',
        'queryNorm' => 'model.layers.{layer}.self_attn.q_norm',
        'keyNorm' => 'model.layers.{layer}.self_attn.k_norm',
        'attentionOutput' => 'model.layers.{layer}.self_attn.o_proj',
        'postAttentionNorm' => 'model.layers.{layer}.post_attention_layernorm',
        'feedForwardNorm' => 'model.layers.{layer}.pre_feedforward_layernorm',
        'gate' => 'model.layers.{layer}.mlp.gate_proj',
        'up' => 'model.layers.{layer}.mlp.up_proj',
        'down' => 'model.layers.{layer}.mlp.down_proj',
        'postFeedForwardNorm' => 'model.layers.{layer}.post_feedforward_layernorm',
        'finalNorm' => 'model.norm',
        'output' => 'lm_head',
    ];

    // @mago-format-ignore-next
    /** These are for training, or for images. transformers does not read `hidden_act`. */
    protected const HARMLESS = [
        'attention_dropout', 'boi_token_index', 'eoi_token_index', 'hidden_act', 'image_token_index',
        'mm_tokens_per_image', 'vision_config',
    ];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        if ($config->string('model_type') === 'gemma3_text') {
            return $this->textSpec($config);
        }
        $text = $config->part('text_config');
        $text->expect(['model_type' => 'gemma3_text']);
        $spec = $this->textSpec($text);
        $text->refuseOthers([...self::COMMON, ...GenerationConfig::keys(), ...self::HARMLESS]);
        return $spec;
    }

    private function textSpec(Config $config): TransformerSpec
    {
        $config->expect([
            'attn_logit_softcapping' => null,
            'final_logit_softcapping' => null,
            'is_causal' => true,
            'use_bidirectional_attention' => false,
        ]);
        [$width, $maxTokens] = [$config->size('hidden_size'), $config->size('max_position_embeddings', 131_072)];
        [$every, $ropes] = [$config->size('sliding_window_pattern', 6), $config->part('rope_parameters')];
        [$localBase, $base] = [$config->float('rope_local_base_freq', 1e4), $config->float('rope_theta', 1e6)];
        $spec = new TransformerSpec(
            vocabulary: $config->size('vocab_size', 262_208),
            maxTokens: $maxTokens,
            layers: $config->size('num_hidden_layers'),
            width: $width,
            heads: $config->size('num_attention_heads', 8),
            innerWidth: $config->size('intermediate_size', 9216),
            activation: Activation::of($config, 'hidden_activation', 'gelu_pytorch_tanh'),
            normEps: $config->float('rms_norm_eps', 1e-6),
            isGated: true,
            normFirst: true,
            isRmsNorm: true,
            // A GGUF file has it added already.
            normOffset: $this->repository->gguf === null ? 1.0 : 0.0,
            isCausal: true,
            // The model's rope_scaling is for the global layers alone.
            rotary: new Rotary(
                new Config([], 'config.json'),
                $ropes->part('sliding_attention'),
                $localBase,
                $maxTokens,
            ),
            window: $config->sizeOrOff('sliding_window', 4096),
            globalLayers: self::globalLayers($config, static fn(int $layer): bool => (($layer + 1) % $every) === 0),
            globalRotary: new Rotary($config, $ropes->part('full_attention'), $base, $maxTokens),
            headWidth: $config->size('head_dim', 256),
            keyValueHeads: $config->size('num_key_value_heads', 4),
            scoreScale: $config->size('query_pre_attn_scalar', 256) ** (-0.5),
            attentionBias: $config->flag('attention_bias'),
            feedForwardBias: false,
            embeddingScale: sqrt($width),
            tiesOutput: $config->flag('tie_word_embeddings', true),
        );
        $ropes->refuseOthers();
        return $spec;
    }
}
