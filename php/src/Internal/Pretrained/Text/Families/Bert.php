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
 * BERT, and the models that share its design, such as MiniLM and E5.
 *
 * @internal
 */
final class Bert extends TextFamily
{
    public const ARCHITECTURE = 'Bert';

    protected const BASE = 'bert.';

    protected const NAMES = [
        'words' => 'bert.embeddings.word_embeddings',
        'positions' => 'bert.embeddings.position_embeddings',
        'segments' => 'bert.embeddings.token_type_embeddings',
        'embeddingNorm' => 'bert.embeddings.LayerNorm',
        'query' => 'bert.encoder.layer.{layer}.attention.self.query',
        'key' => 'bert.encoder.layer.{layer}.attention.self.key',
        'value' => 'bert.encoder.layer.{layer}.attention.self.value',
        'attentionOutput' => 'bert.encoder.layer.{layer}.attention.output.dense',
        'attentionNorm' => 'bert.encoder.layer.{layer}.attention.output.LayerNorm',
        'up' => 'bert.encoder.layer.{layer}.intermediate.dense',
        'down' => 'bert.encoder.layer.{layer}.output.dense',
        'feedForwardNorm' => 'bert.encoder.layer.{layer}.output.LayerNorm',
        'pooler' => 'bert.pooler.dense',
        'head' => 'classifier',
        'tokenHead' => 'classifier',
        'answerHead' => 'qa_outputs',
    ];

    // @mago-format-ignore-next
    /** Left over from TensorFlow and other tools. transformers reads none of them. */
    protected const HARMLESS = [
        'cell', 'directionality', 'emb_size', 'embedding_size', 'pooler_fc_size', 'pooler_num_attention_heads',
        'pooler_num_fc_layers', 'pooler_size_per_head', 'pooler_type', 'pre_trained', 'structure',
    ];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        [$isCausal, $dropout] = [$config->flag('is_decoder'), $config->float('hidden_dropout_prob', 0.1)];
        $config->expect(['position_embedding_type' => 'absolute', 'is_causal' => $isCausal]);
        return new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $config->size('max_position_embeddings', 512),
            layers: $config->size('num_hidden_layers'),
            width: $config->size('hidden_size'),
            heads: $config->size('num_attention_heads'),
            innerWidth: $config->size('intermediate_size'),
            activation: Activation::of($config, 'hidden_act', 'gelu'),
            normEps: $config->float('layer_norm_eps', 1e-12),
            isCausal: $isCausal,
            segments: $config->size('type_vocab_size', 2),
            head: new HeadSpec(dropout: $config->float('classifier_dropout', $dropout)),
            dropout: $dropout,
            attentionDropout: $config->float('attention_probs_dropout_prob', 0.1),
        );
    }
}
