<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\TransformerSpec;
use Talario\Internal\Pretrained\Vision\VitFamily;
use Talario\Internal\Pretrained\Vision\VitSpec;

/**
 * ViT as transformers publishes it.
 *
 * @internal
 */
final class Vit extends VitFamily
{
    public const ARCHITECTURE = 'ViT';

    protected const BASE = 'vit.';

    protected const PROCESSOR = 'ViT';

    protected const NAMES = [
        'patches' => 'vit.embeddings.patch_embeddings.projection',
        'classToken' => 'vit.embeddings.cls_token',
        'positions' => 'vit.embeddings.position_embeddings',
        'attentionNorm' => 'vit.encoder.layer.{layer}.layernorm_before',
        'query' => 'vit.encoder.layer.{layer}.attention.attention.query',
        'key' => 'vit.encoder.layer.{layer}.attention.attention.key',
        'value' => 'vit.encoder.layer.{layer}.attention.attention.value',
        'attentionOutput' => 'vit.encoder.layer.{layer}.attention.output.dense',
        'feedForwardNorm' => 'vit.encoder.layer.{layer}.layernorm_after',
        'up' => 'vit.encoder.layer.{layer}.intermediate.dense',
        'down' => 'vit.encoder.layer.{layer}.output.dense',
        'finalNorm' => 'vit.layernorm',
        'head' => 'classifier',
    ];

    /** These are for other heads. */
    protected const HARMLESS = ['encoder_stride', 'is_decoder', 'pooler_act', 'pooler_output_size'];

    #[Override]
    protected function spec(Config $config): VitSpec
    {
        $config->expect(['num_channels' => 3]);
        $stack = new TransformerSpec(
            vocabulary: 0,
            maxTokens: PHP_INT_MAX,
            layers: $config->size('num_hidden_layers', 12),
            width: $config->size('hidden_size', 768),
            heads: $config->size('num_attention_heads', 12),
            innerWidth: $config->size('intermediate_size', 3072),
            activation: Activation::of($config, 'hidden_act', 'gelu'),
            normEps: $config->float('layer_norm_eps', 1e-12),
            normFirst: true,
            attentionBias: $config->flag('qkv_bias', true),
            attentionOutputBias: true,
            dropout: $config->float('hidden_dropout_prob', 0.0),
            attentionDropout: $config->float('attention_probs_dropout_prob', 0.0),
        );
        return new VitSpec($stack, $config->size('image_size', 224), $config->size('patch_size', 16));
    }
}
