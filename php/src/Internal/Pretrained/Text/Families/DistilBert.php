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
 * DistilBERT, which is BERT without token types.
 *
 * @internal
 */
final class DistilBert extends TextFamily
{
    public const ARCHITECTURE = 'DistilBert';

    protected const BASE = 'distilbert.';

    protected const NAMES = [
        'words' => 'distilbert.embeddings.word_embeddings',
        'positions' => 'distilbert.embeddings.position_embeddings',
        'embeddingNorm' => 'distilbert.embeddings.LayerNorm',
        'query' => 'distilbert.transformer.layer.{layer}.attention.q_lin',
        'key' => 'distilbert.transformer.layer.{layer}.attention.k_lin',
        'value' => 'distilbert.transformer.layer.{layer}.attention.v_lin',
        'attentionOutput' => 'distilbert.transformer.layer.{layer}.attention.out_lin',
        'attentionNorm' => 'distilbert.transformer.layer.{layer}.sa_layer_norm',
        'up' => 'distilbert.transformer.layer.{layer}.ffn.lin1',
        'down' => 'distilbert.transformer.layer.{layer}.ffn.lin2',
        'feedForwardNorm' => 'distilbert.transformer.layer.{layer}.output_layer_norm',
        'pooler' => 'pre_classifier',
        'head' => 'classifier',
        'tokenHead' => 'classifier',
        'answerHead' => 'qa_outputs',
    ];

    // @mago-format-ignore-next
    /** Sinusoidal positions are in the weights, as learned ones are. transformers does not read BERT's keys here. */
    protected const HARMLESS = [
        'attention_probs_dropout_prob', 'classifier_dropout', 'hidden_act', 'hidden_dropout_prob', 'is_decoder',
        'intermediate_size', 'layer_norm_eps', 'position_embedding_type', 'qa_dropout', 'sinusoidal_pos_embds',
        'type_vocab_size',
    ];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $spec = new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $config->size('max_position_embeddings', 512),
            layers: $config->size('n_layers'),
            width: $config->size('dim'),
            heads: $config->size('n_heads'),
            innerWidth: $config->size('hidden_dim'),
            activation: Activation::of($config, 'activation', 'gelu'),
            normEps: 1e-12,
            head: new HeadSpec(activation: Activation::Relu, dropout: $config->float('seq_classif_dropout', 0.2)),
            dropout: $config->float('dropout', 0.1),
            attentionDropout: $config->float('attention_dropout', 0.1),
        );
        $config->expect([
            'hidden_size' => $spec->width,
            'num_attention_heads' => $spec->heads,
            'num_hidden_layers' => $spec->layers,
        ]);
        return $spec;
    }
}
