<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Config;
use Talario\NN\Dropout;

/**
 * DistilBERT is BERT without segments, under other names. This has a model's settings, and what its parts are called.
 *
 * @internal
 */
final class BertDialect
{
    /** DistilBERT's word for each of BERT's, where they differ. */
    private const DISTILLED = [
        'hidden_size' => 'dim',
        'num_hidden_layers' => 'n_layers',
        'num_attention_heads' => 'n_heads',
        'intermediate_size' => 'hidden_dim',
        'hidden_act' => 'activation',
        'hidden_dropout_prob' => 'dropout',
        'attention_probs_dropout_prob' => 'attention_dropout',
        'classifier_dropout' => 'seq_classif_dropout',
        'BertForSequenceClassification' => 'DistilBertForSequenceClassification',
        'bert' => 'distilbert',
        'bert.pooler.dense' => 'pre_classifier',
        'encoder.layer' => 'transformer.layer',
        'attention.self.query' => 'attention.q_lin',
        'attention.self.key' => 'attention.k_lin',
        'attention.self.value' => 'attention.v_lin',
        'attention.output.dense' => 'attention.out_lin',
        'attention.output.LayerNorm' => 'sa_layer_norm',
        'intermediate.dense' => 'ffn.lin1',
        'output.dense' => 'ffn.lin2',
        'output.LayerNorm' => 'output_layer_norm',
    ];

    public readonly bool $isDistilled;
    public readonly int $width;
    public readonly float $eps;

    public function __construct(
        public readonly Config $config,
    ) {
        $config->string('model_type');
        $this->isDistilled = $config->choice('model_type', ['bert', 'distilbert']) === 'distilbert';
        $config->choice('position_embedding_type', ['absolute']);
        $this->width = $this->size('hidden_size');
        $this->eps = $config->float('layer_norm_eps', 1e-12);
    }

    public function name(string $berts): string
    {
        return $this->isDistilled ? self::DISTILLED[$berts] : $berts;
    }

    public function size(string $key): int
    {
        return $this->config->size($this->name($key));
    }

    public function dropout(string $key): Dropout
    {
        return new Dropout($this->config->float($this->name($key), 0.1));
    }
}
