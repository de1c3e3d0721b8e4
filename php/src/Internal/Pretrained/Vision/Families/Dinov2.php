<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\TransformerSpec;
use Talario\Internal\Pretrained\Vision\PatchPooling;
use Talario\Internal\Pretrained\Vision\VitFamily;
use Talario\Internal\Pretrained\Vision\VitSpec;

/**
 * DINOv2: a ViT with LayerScale, for images of any size.
 *
 * @internal
 */
final class Dinov2 extends VitFamily
{
    public const ARCHITECTURE = 'Dinov2';

    protected const BASE = 'dinov2.';

    protected const PROCESSOR = 'Bit';

    protected const NAMES = [
        'patches' => 'dinov2.embeddings.patch_embeddings.projection',
        'classToken' => 'dinov2.embeddings.cls_token',
        'maskToken' => 'dinov2.embeddings.mask_token',
        'positions' => 'dinov2.embeddings.position_embeddings',
        'attentionNorm' => 'dinov2.encoder.layer.{layer}.norm1',
        'query' => 'dinov2.encoder.layer.{layer}.attention.attention.query',
        'key' => 'dinov2.encoder.layer.{layer}.attention.attention.key',
        'value' => 'dinov2.encoder.layer.{layer}.attention.attention.value',
        'attentionOutput' => 'dinov2.encoder.layer.{layer}.attention.output.dense',
        'attentionScale' => 'dinov2.encoder.layer.{layer}.layer_scale1',
        'feedForwardNorm' => 'dinov2.encoder.layer.{layer}.norm2',
        'up' => 'dinov2.encoder.layer.{layer}.mlp.fc1',
        'gateUp' => 'dinov2.encoder.layer.{layer}.mlp.weights_in',
        'down' => 'dinov2.encoder.layer.{layer}.mlp.fc2|dinov2.encoder.layer.{layer}.mlp.weights_out',
        'feedForwardScale' => 'dinov2.encoder.layer.{layer}.layer_scale2',
        'finalNorm' => 'dinov2.layernorm',
        'head' => 'classifier',
    ];

    // @mago-format-ignore-next
    /** These are for pretraining, or for its use as another model's backbone. */
    protected const HARMLESS = [
        'apply_layernorm', 'drop_path_rate', 'is_decoder', 'layerscale_value', 'out_features', 'out_indices',
        'reshape_hidden_states', 'stage_names', 'use_mask_token',
    ];

    #[Override]
    protected function spec(Config $config): VitSpec
    {
        $config->expect(['num_channels' => 3]);
        [$width, $isGated] = [$config->size('hidden_size', 768), $config->flag('use_swiglu_ffn')];
        $inner = (int) max(1, min($width * $config->float('mlp_ratio', 4.0), 1 << 30));
        $activation = Activation::of($config, 'hidden_act', 'gelu');
        $stack = new TransformerSpec(
            vocabulary: 0,
            maxTokens: PHP_INT_MAX,
            layers: $config->size('num_hidden_layers', 12),
            width: $width,
            heads: $config->size('num_attention_heads', 12),
            // SwiGLU has three matrices in place of two, so they are narrower.
            innerWidth: $isGated ? 8 * intdiv(intdiv(2 * $inner, 3) + 7, 8) : $inner,
            activation: $isGated ? Activation::Silu : $activation,
            normEps: $config->float('layer_norm_eps', 1e-6),
            isGated: $isGated,
            normFirst: true,
            attentionBias: $config->flag('qkv_bias', true),
            attentionOutputBias: true,
            dropout: $config->float('hidden_dropout_prob', 0.0),
            attentionDropout: $config->float('attention_probs_dropout_prob', 0.0),
        );
        [$imageSize, $patchSize] = [$config->size('image_size', 224), $config->size('patch_size', 14)];
        return new VitSpec($stack, $imageSize, $patchSize, PatchPooling::Both, resizesPositions: true);
    }
}
