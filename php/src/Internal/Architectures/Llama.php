<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Override;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Buffer;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * Llama, and the models that share its design, such as SmolLM and TinyLlama.
 *
 * @internal
 */
final class Llama extends Module implements Decoder
{
    private readonly int $maxTokens;
    private readonly Embedding $words;
    private readonly RMSNorm $norm;
    private readonly Tensor $output;

    #[Buffer(persistent: false)]
    private readonly Tensor $frequencies;

    /** @var list<LlamaBlock> */
    private array $blocks = [];

    public function __construct(Config $config, Loader $loader)
    {
        [$vocabulary, $width, $body] = [
            $config->size('vocab_size'),
            $config->size('hidden_size'),
            $loader->in('model'),
        ];
        $headWidth = $config->size('head_dim', intdiv($width, $config->size('num_attention_heads')));
        $this->maxTokens = $config->size('max_position_embeddings', 2048);
        $this->words = $body->embedding('embed_tokens', $vocabulary, $width);
        for ($at = 0; $at < $config->size('num_hidden_layers'); $at++) {
            $this->blocks[] = new LlamaBlock($config, $body->in("layers.{$at}"), $at, $headWidth);
        }
        $this->norm = $body->rmsNorm('norm', $width, $config->float('rms_norm_eps', 1e-6));
        $this->output = $config->flag('tie_word_embeddings')
            ? $this->words->weight
            : $loader->tensor('lm_head.weight', $vocabulary, $width);
        $this->frequencies = Rotary::frequencies($config, $headWidth);
    }

    #[Override]
    public function maxTokens(): int
    {
        return $this->maxTokens;
    }

    #[Override]
    public function forward(Tensor $ids, KeyValueCache $cache): Tensor
    {
        $rotary = Rotary::at($cache->advance($ids), $this->frequencies);
        $x = $this->words->forward($ids)->float();
        foreach ($this->blocks as $block) {
            $x = $block->forward($x, $rotary, $cache);
        }
        return F::linear($this->norm->forward($x[0][-1]), $this->output);
    }
}
