<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\Rotary;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * Llama, and the models that share its design, such as SmolLM and TinyLlama.
 *
 * @internal
 */
class Llama extends TextFamily
{
    protected const BASE = 'model.';

    protected const NAMES = [
        'words' => 'model.embed_tokens',
        'attentionNorm' => 'model.layers.{layer}.input_layernorm',
        'query' => 'model.layers.{layer}.self_attn.q_proj',
        'key' => 'model.layers.{layer}.self_attn.k_proj',
        'value' => 'model.layers.{layer}.self_attn.v_proj',
        'attentionOutput' => 'model.layers.{layer}.self_attn.o_proj',
        'feedForwardNorm' => 'model.layers.{layer}.post_attention_layernorm',
        'gate' => 'model.layers.{layer}.mlp.gate_proj',
        'up' => 'model.layers.{layer}.mlp.up_proj',
        'down' => 'model.layers.{layer}.mlp.down_proj',
        'finalNorm' => 'model.norm',
        'output' => 'lm_head',
    ];

    protected const HARMLESS = [
        'attention_dropout',
        'is_decoder',
        'is_llama_config',
        'max_sequence_length',
        'pretraining_tp',
    ];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['is_causal' => true, 'rope_interleaved' => false]);
        [$width, $heads] = [$config->size('hidden_size'), $config->size('num_attention_heads')];
        $maxTokens = $config->size('max_position_embeddings', 2048);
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
            headWidth: $config->size('head_dim', intdiv($width, $heads)),
            keyValueHeads: $config->size('num_key_value_heads', $heads),
            attentionBias: $config->flag('attention_bias'),
            feedForwardBias: $config->flag('mlp_bias'),
            tiesOutput: $config->flag('tie_word_embeddings'),
        );
    }

    protected function rotary(Config $config, int $maxTokens): Rotary
    {
        // A GGUF file of Llama, though not one of Qwen, has the rows of queries and keys in Meta's own order.
        $gguf = $config->string('model_type') === 'llama' ? $this->repository->gguf : null;
        return new Rotary(
            $config,
            $config->part('rope_parameters'),
            $config->float('rope_theta', 10_000.0),
            $maxTokens,
            isInterleaved: $gguf !== null,
            divisors: $gguf?->rotaryDivisors($config->size('head_dim')),
        );
    }

    protected function window(Config $config): ?int
    {
        $config->expect(['sliding_window' => null]);
        return null;
    }
}
