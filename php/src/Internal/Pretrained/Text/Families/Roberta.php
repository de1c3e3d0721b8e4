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
 * RoBERTa, which is BERT with positions that start after the padding token's id.
 *
 * @internal
 */
class Roberta extends TextFamily
{
    public const ARCHITECTURE = 'Roberta';

    protected const BASE = 'roberta.';

    protected const NAMES = [
        'words' => 'roberta.embeddings.word_embeddings',
        'positions' => 'roberta.embeddings.position_embeddings',
        'segments' => 'roberta.embeddings.token_type_embeddings',
        'embeddingNorm' => 'roberta.embeddings.LayerNorm',
        'query' => 'roberta.encoder.layer.{layer}.attention.self.query',
        'key' => 'roberta.encoder.layer.{layer}.attention.self.key',
        'value' => 'roberta.encoder.layer.{layer}.attention.self.value',
        'attentionOutput' => 'roberta.encoder.layer.{layer}.attention.output.dense',
        'attentionNorm' => 'roberta.encoder.layer.{layer}.attention.output.LayerNorm',
        'up' => 'roberta.encoder.layer.{layer}.intermediate.dense',
        'down' => 'roberta.encoder.layer.{layer}.output.dense',
        'feedForwardNorm' => 'roberta.encoder.layer.{layer}.output.LayerNorm',
        'pooler' => 'classifier.dense',
        'head' => 'classifier.out_proj',
        'tokenHead' => 'classifier',
        'answerHead' => 'qa_outputs',
    ];

    /** Left over from other tools. transformers does not read it. */
    protected const HARMLESS = ['language'];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['position_embedding_type' => 'absolute', 'is_decoder' => false, 'is_causal' => false]);
        [$paddingId, $dropout] = [$config->size('pad_token_id', 1, 0), $config->float('hidden_dropout_prob', 0.1)];
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $config->size('max_position_embeddings', 512) - $paddingId - 1,
            layers: $config->size('num_hidden_layers'),
            width: $config->size('hidden_size'),
            heads: $config->size('num_attention_heads'),
            innerWidth: $config->size('intermediate_size'),
            activation: Activation::of($config, 'hidden_act', 'gelu'),
            normEps: $config->float('layer_norm_eps', 1e-12),
            firstPosition: $paddingId + 1,
            paddingId: $paddingId,
            segments: $config->size('type_vocab_size', 2),
            head: new HeadSpec(dropout: $config->float('classifier_dropout', $dropout)),
            dropout: $dropout,
            attentionDropout: $config->float('attention_probs_dropout_prob', 0.1),
        );
    }
}
