<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\RelativeBias;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * T5 and Flan-T5: a pre-norm encoder and decoder, with a relative position bias and no other biases.
 *
 * @internal
 */
final class T5 extends TextFamily
{
    protected const IS_ENCODER_DECODER = true;

    protected const NAMES = [
        'encoder.words' => self::WORDS,
        'encoder.relativeBias' => 'encoder.block.0.layer.0.SelfAttention.relative_attention_bias',
        'encoder.attentionNorm' => 'encoder.block.{layer}.layer.0.layer_norm',
        'encoder.query' => 'encoder.block.{layer}.layer.0.SelfAttention.q',
        'encoder.key' => 'encoder.block.{layer}.layer.0.SelfAttention.k',
        'encoder.value' => 'encoder.block.{layer}.layer.0.SelfAttention.v',
        'encoder.attentionOutput' => 'encoder.block.{layer}.layer.0.SelfAttention.o',
        'encoder.feedForwardNorm' => 'encoder.block.{layer}.layer.1.layer_norm',
        'encoder.gate' => 'encoder.block.{layer}.layer.1.DenseReluDense.wi_0',
        'encoder.up' => 'encoder.block.{layer}.layer.1.DenseReluDense.wi|encoder.block.{layer}.layer.1.DenseReluDense.wi_1',
        'encoder.down' => 'encoder.block.{layer}.layer.1.DenseReluDense.wo',
        'encoder.finalNorm' => 'encoder.final_layer_norm',
        'words' => self::WORDS,
        'relativeBias' => 'decoder.block.0.layer.0.SelfAttention.relative_attention_bias',
        'attentionNorm' => 'decoder.block.{layer}.layer.0.layer_norm',
        'query' => 'decoder.block.{layer}.layer.0.SelfAttention.q',
        'key' => 'decoder.block.{layer}.layer.0.SelfAttention.k',
        'value' => 'decoder.block.{layer}.layer.0.SelfAttention.v',
        'attentionOutput' => 'decoder.block.{layer}.layer.0.SelfAttention.o',
        'crossNorm' => 'decoder.block.{layer}.layer.1.layer_norm',
        'crossQuery' => 'decoder.block.{layer}.layer.1.EncDecAttention.q',
        'crossKey' => 'decoder.block.{layer}.layer.1.EncDecAttention.k',
        'crossValue' => 'decoder.block.{layer}.layer.1.EncDecAttention.v',
        'crossOutput' => 'decoder.block.{layer}.layer.1.EncDecAttention.o',
        'feedForwardNorm' => 'decoder.block.{layer}.layer.2.layer_norm',
        'gate' => 'decoder.block.{layer}.layer.2.DenseReluDense.wi_0',
        'up' => 'decoder.block.{layer}.layer.2.DenseReluDense.wi|decoder.block.{layer}.layer.2.DenseReluDense.wi_1',
        'down' => 'decoder.block.{layer}.layer.2.DenseReluDense.wo',
        'finalNorm' => 'decoder.final_layer_norm',
        'output' => 'lm_head',
    ];

    /** These are for training or for other heads. `n_positions` is only the length that it was trained on. */
    protected const HARMLESS = [
        'classifier_dropout',
        'dropout_rate',
        'initializer_factor',
        'is_decoder',
        'n_positions',
    ];

    /** A file may keep any one of the tied copies. */
    private const WORDS = 'shared|encoder.embed_tokens|decoder.embed_tokens|lm_head';

    /** T5's positions have no end, but the memory of its bias grows with the square of the length. */
    private const MAX_TOKENS = 4096;

    #[Override]
    public function generationDefaults(): array
    {
        return ['eos_token_id' => 1];
    }

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $layers = $config->size('num_layers');
        return self::stack($config, $config->size('num_decoder_layers', $layers), self::stack($config, $layers, null));
    }

    /** The encoder, or the decoder that follows `$encoder`. */
    private static function stack(Config $config, int $layers, ?TransformerSpec $encoder): TransformerSpec
    {
        [$width, $isTied] = [$config->size('d_model'), $config->flag('tie_word_embeddings', true)];
        $feedForward = $config->string('feed_forward_proj', 'relu');
        $activation = $feedForward === 'gated-gelu' ? 'gelu_new' : str_replace('gated-', '', $feedForward);
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: self::MAX_TOKENS,
            layers: $layers,
            width: $width,
            heads: $config->size('num_heads'),
            innerWidth: $config->size('d_ff'),
            activation: Activation::of($config, 'dense_act_fn', $activation),
            normEps: $config->float('layer_norm_epsilon', 1e-6),
            isGated: $config->flag('is_gated_act', str_starts_with($feedForward, 'gated-')),
            normFirst: true,
            isRmsNorm: true,
            isCausal: $encoder !== null,
            relativeBias: new RelativeBias(
                $config->size('relative_attention_num_buckets', 32),
                $config->size('relative_attention_max_distance', 128),
                isBidirectional: $encoder === null,
            ),
            headWidth: $config->size('d_kv'),
            scoreScale: 1.0,
            attentionBias: false,
            feedForwardBias: false,
            outputScale: $config->flag('scale_decoder_outputs', $isTied) ? $width ** (-0.5) : 1.0,
            tiesOutput: $isTied && $encoder !== null,
            encoder: $encoder,
            startId: $config->size('decoder_start_token_id', 0, 0),
        );
    }
}
