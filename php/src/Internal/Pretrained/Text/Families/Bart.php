<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\HeadSpec;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * BART: a post-norm encoder and decoder with learned positions.
 *
 * @internal
 */
final class Bart extends TextFamily
{
    public const ARCHITECTURE = 'Bart';

    protected const BASE = 'model.';

    protected const IS_ENCODER_DECODER = true;

    protected const NAMES = [
        'encoder.words' => self::WORDS,
        'encoder.positions' => 'model.encoder.embed_positions',
        'encoder.embeddingNorm' => 'model.encoder.layernorm_embedding',
        'encoder.query' => 'model.encoder.layers.{layer}.self_attn.q_proj',
        'encoder.key' => 'model.encoder.layers.{layer}.self_attn.k_proj',
        'encoder.value' => 'model.encoder.layers.{layer}.self_attn.v_proj',
        'encoder.attentionOutput' => 'model.encoder.layers.{layer}.self_attn.out_proj',
        'encoder.attentionNorm' => 'model.encoder.layers.{layer}.self_attn_layer_norm',
        'encoder.up' => 'model.encoder.layers.{layer}.fc1',
        'encoder.down' => 'model.encoder.layers.{layer}.fc2',
        'encoder.feedForwardNorm' => 'model.encoder.layers.{layer}.final_layer_norm',
        'words' => self::WORDS,
        'positions' => 'model.decoder.embed_positions',
        'embeddingNorm' => 'model.decoder.layernorm_embedding',
        'query' => 'model.decoder.layers.{layer}.self_attn.q_proj',
        'key' => 'model.decoder.layers.{layer}.self_attn.k_proj',
        'value' => 'model.decoder.layers.{layer}.self_attn.v_proj',
        'attentionOutput' => 'model.decoder.layers.{layer}.self_attn.out_proj',
        'attentionNorm' => 'model.decoder.layers.{layer}.self_attn_layer_norm',
        'crossQuery' => 'model.decoder.layers.{layer}.encoder_attn.q_proj',
        'crossKey' => 'model.decoder.layers.{layer}.encoder_attn.k_proj',
        'crossValue' => 'model.decoder.layers.{layer}.encoder_attn.v_proj',
        'crossOutput' => 'model.decoder.layers.{layer}.encoder_attn.out_proj',
        'crossNorm' => 'model.decoder.layers.{layer}.encoder_attn_layer_norm',
        'up' => 'model.decoder.layers.{layer}.fc1',
        'down' => 'model.decoder.layers.{layer}.fc2',
        'feedForwardNorm' => 'model.decoder.layers.{layer}.final_layer_norm',
        'output' => 'lm_head',
        'outputBias' => 'final_logits_bias',
        'pooler' => 'classification_head.dense',
        'head' => 'classification_head.out_proj',
        'answerHead' => 'qa_outputs',
    ];

    // @mago-format-ignore-next
    /** The first three are for training. The rest are left over from early versions, and the network ignores them. */
    protected const HARMLESS = [
        'decoder_layerdrop', 'encoder_layerdrop', 'init_std', 'add_bias_logits', 'add_final_layer_norm',
        'classif_dropout', 'do_blenderbot_90_layernorm', 'extra_pos_embeddings', 'force_bos_token_to_be_generated',
        'is_decoder', 'normalize_before', 'normalize_embedding', 'num_hidden_layers', 'replacing_rate',
        'static_position_embeddings', 'student_decoder_layers', 'student_encoder_layers',
    ];

    /** A file may keep any one of the tied copies. */
    private const WORDS = 'model.shared|model.encoder.embed_tokens|model.decoder.embed_tokens|lm_head';

    #[Override]
    public function generationDefaults(): array
    {
        $config = $this->repository->config();
        // Early versions had a flag in place of the token.
        $forcesStart = $config->flag('force_bos_token_to_be_generated');
        $start = $forcesStart ? ['forced_bos_token_id' => $config->size('bos_token_id', 0, 0)] : [];
        return ['eos_token_id' => 2, 'forced_eos_token_id' => 2] + $start;
    }

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['tie_word_embeddings' => true]);
        return self::stack($config, 'decoder', self::stack($config, 'encoder', null));
    }

    /** The encoder, or the decoder that follows `$encoder`. */
    private static function stack(Config $config, string $name, ?TransformerSpec $encoder): TransformerSpec
    {
        $width = $config->size('d_model');
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $config->size('max_position_embeddings', 1024),
            layers: $config->size("{$name}_layers"),
            width: $width,
            heads: $config->size("{$name}_attention_heads"),
            innerWidth: $config->size("{$name}_ffn_dim"),
            activation: Activation::of($config, 'activation_function', 'gelu'),
            normEps: 1e-5,
            isCausal: $encoder !== null,
            firstPosition: 2,
            embeddingScale: $config->flag('scale_embedding') ? sqrt($width) : 1.0,
            tiesOutput: $encoder !== null,
            encoder: $encoder,
            startId: $config->size('decoder_start_token_id', 2, 0),
            head: new HeadSpec(
                pooling: 'end',
                dropout: $config->float('classifier_dropout', 0.0),
                endId: $config->ids('eos_token_id')[0] ?? 2,
            ),
            dropout: $config->float('dropout', 0.1),
            attentionDropout: $config->float('attention_dropout', 0.0),
            innerDropout: $config->float('activation_dropout', 0.0),
        );
    }
}
