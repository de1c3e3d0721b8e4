<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Override;
use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * GPT-2: learned positions, and blocks that normalise first.
 *
 * @internal
 */
final class Gpt2 extends Module implements Decoder
{
    private readonly Embedding $words;
    private readonly Embedding $positions;
    private readonly LayerNorm $norm;
    private readonly Tensor $output;

    /** @var list<Gpt2Block> */
    private array $blocks = [];

    public function __construct(Config $config, Loader $loader)
    {
        if (!$config->flag('scale_attn_weights', true) || $config->flag('scale_attn_by_inverse_layer_idx')) {
            throw new FileException('only the usual scale of attention is supported');
        }
        [$vocabulary, $width, $body] = [
            $config->size('vocab_size'),
            $config->size('n_embd'),
            $loader->in('transformer'),
        ];
        $this->words = $body->embedding('wte', $vocabulary, $width);
        $this->positions = $body->embedding('wpe', $config->size('n_positions'), $width);
        for ($at = 0; $at < $config->size('n_layer'); $at++) {
            $this->blocks[] = new Gpt2Block($config, $body->in("h.{$at}"), $at);
        }
        $this->norm = $body->layerNorm('ln_f', $width, $config->float('layer_norm_epsilon', 1e-5));
        $this->output = $config->flag('tie_word_embeddings', true)
            ? $this->words->weight
            : $loader->tensor('lm_head.weight', $vocabulary, $width);
    }

    #[Override]
    public function maxTokens(): int
    {
        return $this->positions->numEmbeddings;
    }

    #[Override]
    public function forward(Tensor $ids, KeyValueCache $cache): Tensor
    {
        $x = $this->words
            ->forward($ids)
            ->float()
            ->add($this->positions->forward($cache->advance($ids))->float());
        foreach ($this->blocks as $block) {
            $x = $block->forward($x, $cache);
        }
        return F::linear($this->norm->forward($x[0][-1]), $this->output);
    }
}
