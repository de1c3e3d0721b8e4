<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\TransformerSpec;
use Talario\Internal\Pretrained\Vision\PatchPooling;
use Talario\Internal\Pretrained\Vision\VitFamily;
use Talario\Internal\Pretrained\Vision\VitSpec;

/**
 * CLIP: a ViT and a text encoder, trained so that an image lies near its caption.
 *
 * @internal
 */
final class Clip extends VitFamily
{
    public const ARCHITECTURE = 'CLIP';

    protected const PROCESSOR = 'CLIP';

    protected const NAMES = [
        'patches' => 'vision_model.embeddings.patch_embedding',
        'classToken' => 'vision_model.embeddings.class_embedding',
        'positions' => 'vision_model.embeddings.position_embedding.weight',
        'embeddingNorm' => 'vision_model.pre_layrnorm',
        'attentionNorm' => 'vision_model.encoder.layers.{layer}.layer_norm1',
        'query' => 'vision_model.encoder.layers.{layer}.self_attn.q_proj',
        'key' => 'vision_model.encoder.layers.{layer}.self_attn.k_proj',
        'value' => 'vision_model.encoder.layers.{layer}.self_attn.v_proj',
        'attentionOutput' => 'vision_model.encoder.layers.{layer}.self_attn.out_proj',
        'feedForwardNorm' => 'vision_model.encoder.layers.{layer}.layer_norm2',
        'up' => 'vision_model.encoder.layers.{layer}.mlp.fc1',
        'down' => 'vision_model.encoder.layers.{layer}.mlp.fc2',
        'pooledNorm' => 'vision_model.post_layernorm',
        'projection' => 'visual_projection',
        'head' => 'classifier',
        'text.words' => 'text_model.embeddings.token_embedding',
        'text.positions' => 'text_model.embeddings.position_embedding',
        'text.attentionNorm' => 'text_model.encoder.layers.{layer}.layer_norm1',
        'text.query' => 'text_model.encoder.layers.{layer}.self_attn.q_proj',
        'text.key' => 'text_model.encoder.layers.{layer}.self_attn.k_proj',
        'text.value' => 'text_model.encoder.layers.{layer}.self_attn.v_proj',
        'text.attentionOutput' => 'text_model.encoder.layers.{layer}.self_attn.out_proj',
        'text.feedForwardNorm' => 'text_model.encoder.layers.{layer}.layer_norm2',
        'text.up' => 'text_model.encoder.layers.{layer}.mlp.fc1',
        'text.down' => 'text_model.encoder.layers.{layer}.mlp.fc2',
        'text.finalNorm' => 'text_model.final_layer_norm',
        'text.projection' => 'text_projection',
        'logScale' => 'logit_scale',
    ];

    /** These are for training, or unused. The two encoders' parts of the file may have them too. */
    protected const HARMLESS = ['dropout', 'initializer_factor', 'is_decoder', 'logit_scale_init_value'];

    public readonly TransformerSpec $text;

    /** The size of the space that images and texts share. */
    public readonly int $dimensions;

    /** The token that ends a text. */
    public readonly int $endId;

    protected function __construct(Repository $repository)
    {
        $this->dimensions = $repository->config()->size('projection_dim', 512);
        $text = self::part($repository->config(), 'text_config');
        $this->endId = $text->size('eos_token_id', 49_407, 0);
        $this->text = self::stack($text, isText: true);
        parent::__construct($repository);
        self::refuseOthers($text);
    }

    #[Override]
    protected function spec(Config $config): VitSpec
    {
        $vision = self::part($config, 'vision_config');
        $spec = new VitSpec(
            self::stack($vision, isText: false),
            $vision->size('image_size', 224),
            $vision->size('patch_size', 32),
            PatchPooling::Mean,
            patchBias: false,
            hasFlatTokens: true,
        );
        self::refuseOthers($vision);
        return $spec;
    }

    private static function refuseOthers(Config $part): void
    {
        $part->expect(['add_cross_attention' => false, 'num_channels' => 3]);
        $part->refuseOthers([
            ...self::COMMON,
            ...GenerationConfig::keys(),
            ...self::HARMLESS,
            'model_type',
            'projection_dim',
        ]);
    }

    /** Older files have a second copy, such as `text_config_dict`, which overrides the first. */
    private static function part(Config $config, string $key): Config
    {
        $part = $config->part($key);
        return $config->has("{$key}_dict") ? $config->part("{$key}_dict") : $part;
    }

    private static function stack(Config $config, bool $isText): TransformerSpec
    {
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size', 49_408),
            maxTokens: $config->size('max_position_embeddings', 77),
            layers: $config->size('num_hidden_layers', 12),
            width: $config->size('hidden_size', $isText ? 512 : 768),
            heads: $config->size('num_attention_heads', $isText ? 8 : 12),
            innerWidth: $config->size('intermediate_size', $isText ? 2048 : 3072),
            activation: Activation::of($config, 'hidden_act', 'quick_gelu'),
            normEps: $config->float('layer_norm_eps', 1e-5),
            normFirst: true,
            isCausal: $isText,
            attentionDropout: $config->float('attention_dropout', 0.0),
        );
    }
}
