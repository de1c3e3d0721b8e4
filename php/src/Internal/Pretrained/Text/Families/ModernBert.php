<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\HeadSpec;
use Talario\Internal\Pretrained\Text\Rotary;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * ModernBERT: a pre-norm encoder with rotary positions and gating, in which most layers have a sliding window.
 *
 * @internal
 */
final class ModernBert extends TextFamily
{
    public const ARCHITECTURE = 'ModernBert';

    protected const BASE = 'model.';

    protected const NAMES = [
        'words' => 'model.embeddings.tok_embeddings',
        'embeddingNorm' => 'model.embeddings.norm',
        'attentionNorm' => 'model.layers.{layer}.attn_norm',
        'queryKeyValue' => 'model.layers.{layer}.attn.Wqkv',
        'attentionOutput' => 'model.layers.{layer}.attn.Wo',
        'feedForwardNorm' => 'model.layers.{layer}.mlp_norm',
        'gateUp' => 'model.layers.{layer}.mlp.Wi',
        'down' => 'model.layers.{layer}.mlp.Wo',
        'finalNorm' => 'model.final_norm',
        'pooler' => 'head.dense',
        'poolerNorm' => 'head.norm',
        'head' => 'classifier',
        'tokenHead' => 'classifier',
        'answerHead' => 'classifier',
    ];

    // @mago-format-ignore-next
    /** These are for speed, or for predicting masked tokens. transformers does not read BERT's keys here. */
    protected const HARMLESS = [
        'decoder_bias', 'deterministic_flash_attn', 'initializer_cutoff_factor', 'reference_compile',
        'repad_logits_with_grad', 'sparse_pred_ignore_index', 'sparse_prediction', 'attention_probs_dropout_prob',
        'hidden_act', 'hidden_dropout_prob', 'is_decoder', 'layer_norm_eps', 'position_embedding_type',
    ];

    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        [$layers, $maxTokens] = [$config->size('num_hidden_layers'), $config->size('max_position_embeddings', 8192)];
        $reach = intdiv($config->size('local_attention', 128), 2);
        $config->expect(['is_causal' => false, 'causal_mask' => false, 'sliding_window' => $reach]);
        $every = $config->size('global_attn_every_n_layers', 3);
        $ropes = $config->part('rope_parameters');
        $rotary = static fn(string $layerType, string $key, float $base): Rotary => new Rotary(
            $config,
            $ropes->part($layerType),
            $config->float($key, $base),
            $maxTokens,
        );
        $spec = new TransformerSpec(
            vocabulary: $config->size('vocab_size'),
            maxTokens: $maxTokens,
            layers: $layers,
            width: $config->size('hidden_size'),
            heads: $config->size('num_attention_heads'),
            innerWidth: $config->size('intermediate_size'),
            activation: Activation::of($config, 'hidden_activation', 'gelu'),
            normEps: $config->float('norm_eps', 1e-5),
            isGated: true,
            normFirst: true,
            normBias: $config->flag('norm_bias'),
            skipsFirstNorm: true,
            rotary: $rotary('sliding_attention', 'local_rope_theta', 10_000.0),
            window: $reach + 1,
            globalLayers: self::globalLayers($config, static fn(int $layer): bool => ($layer % $every) === 0),
            globalRotary: $rotary('full_attention', 'global_rope_theta', 160_000.0),
            attentionBias: $config->flag('attention_bias'),
            feedForwardBias: $config->flag('mlp_bias'),
            head: new HeadSpec(
                pooling: $config->choice('classifier_pooling', ['cls' => 'first', 'mean' => 'mean'], 'cls'),
                activation: Activation::of($config, 'classifier_activation', 'gelu'),
                poolerBias: $config->flag('classifier_bias'),
                poolsTokens: true,
                dropout: $config->float('classifier_dropout', 0.0),
            ),
            embeddingDropout: $config->float('embedding_dropout', 0.0),
            attentionDropout: $config->float('attention_dropout', 0.0),
            innerDropout: $config->float('mlp_dropout', 0.0),
        );
        $ropes->refuseOthers();
        return $spec;
    }
}
