<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\HeadSpec;
use Talario\Internal\Pretrained\Text\RelativeBias;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * MPNet, which is RoBERTa with a relative position bias and without token types.
 *
 * @internal
 */
final class MpNet extends TextFamily
{
    public const ARCHITECTURE = 'MPNet';

    protected const BASE = 'mpnet.';

    protected const NAMES = [
        'words' => 'mpnet.embeddings.word_embeddings',
        'positions' => 'mpnet.embeddings.position_embeddings',
        'embeddingNorm' => 'mpnet.embeddings.LayerNorm',
        'relativeBias' => 'mpnet.encoder.relative_attention_bias',
        'query' => 'mpnet.encoder.layer.{layer}.attention.attn.q',
        'key' => 'mpnet.encoder.layer.{layer}.attention.attn.k',
        'value' => 'mpnet.encoder.layer.{layer}.attention.attn.v',
        'attentionOutput' => 'mpnet.encoder.layer.{layer}.attention.attn.o',
        'attentionNorm' => 'mpnet.encoder.layer.{layer}.attention.LayerNorm',
        'up' => 'mpnet.encoder.layer.{layer}.intermediate.dense',
        'down' => 'mpnet.encoder.layer.{layer}.output.dense',
        'feedForwardNorm' => 'mpnet.encoder.layer.{layer}.output.LayerNorm',
        'pooler' => 'classifier.dense',
        'head' => 'classifier.out_proj',
        'tokenHead' => 'classifier',
        'answerHead' => 'qa_outputs',
    ];

    /** transformers does not read BERT's keys here. */
    protected const HARMLESS = ['classifier_dropout', 'is_decoder', 'position_embedding_type', 'type_vocab_size'];

    /** transformers fixes these two for MPNet, whatever config.json says. */
    private const PADDING_ID = 1;
    private const BUCKETS = 32;

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['relative_attention_num_buckets' => self::BUCKETS]);
        $dropout = $config->float('hidden_dropout_prob', 0.1);
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $config->size('max_position_embeddings', 512) - self::PADDING_ID - 1,
            layers: $config->size('num_hidden_layers'),
            width: $config->size('hidden_size'),
            heads: $config->size('num_attention_heads'),
            innerWidth: $config->size('intermediate_size'),
            activation: Activation::of($config, 'hidden_act', 'gelu'),
            normEps: $config->float('layer_norm_eps', 1e-12),
            relativeBias: new RelativeBias(self::BUCKETS, maxDistance: 128, isBidirectional: true),
            firstPosition: self::PADDING_ID + 1,
            paddingId: self::PADDING_ID,
            head: new HeadSpec(dropout: $dropout),
            dropout: $dropout,
            attentionDropout: $config->float('attention_probs_dropout_prob', 0.1),
        );
    }
}
