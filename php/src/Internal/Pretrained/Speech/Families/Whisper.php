<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Speech\WhisperSpec;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * Whisper, and the models that are distilled from it.
 *
 * @internal
 * @extends Family<WhisperSpec>
 */
final class Whisper extends Family
{
    protected const BASE = 'model.';

    protected const IS_ENCODER_DECODER = true;

    protected const NAMES = [
        'encoder.convolution' => 'model.encoder.conv{step+1}',
        'encoder.positions' => 'model.encoder.embed_positions',
        'encoder.attentionNorm' => 'model.encoder.layers.{layer}.self_attn_layer_norm',
        'encoder.query' => 'model.encoder.layers.{layer}.self_attn.q_proj',
        'encoder.key' => 'model.encoder.layers.{layer}.self_attn.k_proj',
        'encoder.value' => 'model.encoder.layers.{layer}.self_attn.v_proj',
        'encoder.attentionOutput' => 'model.encoder.layers.{layer}.self_attn.out_proj',
        'encoder.feedForwardNorm' => 'model.encoder.layers.{layer}.final_layer_norm',
        'encoder.up' => 'model.encoder.layers.{layer}.fc1',
        'encoder.down' => 'model.encoder.layers.{layer}.fc2',
        'encoder.finalNorm' => 'model.encoder.layer_norm',
        'words' => 'model.decoder.embed_tokens',
        'positions' => 'model.decoder.embed_positions',
        'attentionNorm' => 'model.decoder.layers.{layer}.self_attn_layer_norm',
        'query' => 'model.decoder.layers.{layer}.self_attn.q_proj',
        'key' => 'model.decoder.layers.{layer}.self_attn.k_proj',
        'value' => 'model.decoder.layers.{layer}.self_attn.v_proj',
        'attentionOutput' => 'model.decoder.layers.{layer}.self_attn.out_proj',
        'crossNorm' => 'model.decoder.layers.{layer}.encoder_attn_layer_norm',
        'crossQuery' => 'model.decoder.layers.{layer}.encoder_attn.q_proj',
        'crossKey' => 'model.decoder.layers.{layer}.encoder_attn.k_proj',
        'crossValue' => 'model.decoder.layers.{layer}.encoder_attn.v_proj',
        'crossOutput' => 'model.decoder.layers.{layer}.encoder_attn.out_proj',
        'feedForwardNorm' => 'model.decoder.layers.{layer}.final_layer_norm',
        'up' => 'model.decoder.layers.{layer}.fc1',
        'down' => 'model.decoder.layers.{layer}.fc2',
        'finalNorm' => 'model.decoder.layer_norm',
        'output' => 'proj_out',
    ];

    // @mago-format-ignore-next
    /** These are for training, for other heads, or for the times of words. transformers ignores `scale_embedding`. */
    protected const HARMLESS = [
        'activation_dropout', 'apply_spec_augment', 'attention_dropout', 'classifier_proj_size', 'decoder_layerdrop',
        'dropout', 'encoder_layerdrop', 'init_std', 'mask_feature_length', 'mask_feature_min_masks',
        'mask_feature_prob', 'mask_time_length', 'mask_time_min_masks', 'mask_time_prob', 'median_filter_width',
        'num_hidden_layers', 'scale_embedding', 'use_scan', 'use_weighted_layer_sum',
    ];

    #[Override]
    protected function spec(Config $config): WhisperSpec
    {
        $stack = static fn(string $side, int $positions): TransformerSpec => new TransformerSpec(
            vocabulary: $config->size('vocab_size', 51_865),
            maxTokens: $positions,
            layers: $config->size("{$side}_layers", 4),
            width: $config->size('d_model', 384),
            heads: $config->size("{$side}_attention_heads", 6),
            innerWidth: $config->size("{$side}_ffn_dim", 1536),
            activation: Activation::of($config, 'activation_function', 'gelu'),
            normEps: 1e-5,
            normFirst: true,
            isCausal: $side === 'decoder',
            keyBias: false,
            tiesOutput: $side === 'decoder' && $config->flag('tie_word_embeddings', true),
        );
        return new WhisperSpec(
            $config->size('num_mel_bins', 80),
            $stack('encoder', $config->size('max_source_positions', 1500)),
            $stack('decoder', $config->size('max_target_positions', 448)),
        );
    }
}
