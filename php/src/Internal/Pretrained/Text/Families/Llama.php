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

    /** @var array<string, bool> Settings that may have only this value. */
    protected const FIXED = ['is_causal' => true, 'rope_interleaved' => false];

    /** @var int The context if config.json has none. */
    protected const MAX_TOKENS = 2048;

    /** @var ?int The width of a head if config.json has none. Null shares the model's width among the heads. */
    protected const HEAD_WIDTH = null;

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(static::FIXED);
        [$width, $heads] = [$config->size('hidden_size'), $config->size('num_attention_heads')];
        $maxTokens = $config->size('max_position_embeddings', static::MAX_TOKENS);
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
            globalLayers: $this->layersWithoutWindow($config),
            headWidth: $config->size('head_dim', static::HEAD_WIDTH ?? intdiv($width, $heads)),
            keyValueHeads: $config->size('num_key_value_heads', $heads),
            attentionBias: $bias,
            attentionOutputBias: $outputBias,
            feedForwardBias: $config->flag('mlp_bias'),
            tiesOutput: $config->flag('tie_word_embeddings'),
        );
    }

    /** @return array{bool, bool} whether attention's inputs have biases, and whether its output has one */
    protected function biases(Config $config): array
    {
        return [$config->flag('attention_bias'), $config->flag('attention_bias')];
    }

    /** @return list<int> the exceptions to `window()` */
    protected function layersWithoutWindow(Config $config): array
    {
        return [];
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
