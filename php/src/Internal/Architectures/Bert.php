<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Loader;
use Talario\NN\Dropout;
use Talario\NN\Embedding;
use Talario\NN\LayerNorm;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * BERT's and DistilBERT's encoder: a vector for each token.
 *
 * @internal
 */
final class Bert extends Module
{
    public readonly int $maxTokens;

    private readonly Embedding $words;
    private readonly Embedding $positions;
    private readonly ?Embedding $segments;
    private readonly LayerNorm $norm;
    private readonly Dropout $dropout;

    /** @var list<BertLayer> */
    private array $layers = [];

    public function __construct(BertDialect $dialect, Loader $loader)
    {
        [$config, $width, $loader] = [$dialect->config, $dialect->width, $loader->in($dialect->name('bert'))];
        $this->maxTokens = $config->size('max_position_embeddings', 512);

        $tables = $loader->in('embeddings');
        $this->words = $tables->embedding('word_embeddings', $config->size('vocab_size'), $width);
        $this->positions = $tables->embedding('position_embeddings', $this->maxTokens, $width);
        $this->segments = $dialect->isDistilled
            ? null
            : $tables->embedding('token_type_embeddings', $config->size('type_vocab_size', 2), $width);
        $this->norm = $tables->layerNorm('LayerNorm', $width, $dialect->eps);
        $this->dropout = $dialect->dropout('hidden_dropout_prob');

        for ($at = 0; $at < $dialect->size('num_hidden_layers'); $at++) {
            $this->layers[] = new BertLayer($dialect, $loader->in($dialect->name('encoder.layer') . ".{$at}"));
        }
    }

    /**
     * @param bool $firstOnly whether only each text's first token is wanted, which spares most of the last layer
     * @return Tensor of shape [texts, tokens, width]
     */
    public function forward(Tokens $tokens, bool $firstOnly = false): Tensor
    {
        $x = $this->words->forward($tokens->ids->clampMin(0));
        if ($this->segments !== null) {
            $x = $x->add(
                $tokens->segments === null ? $this->segments->weight[0] : $this->segments->forward($tokens->segments),
            );
        }
        $x = $x->add($this->positions->weight->narrow(0, 0, $x->size(1)));
        $x = $this->dropout->forward($this->norm->forward($x));

        $visible = $tokens->isPadded ? $tokens->mask()[':, None, None, :'] : null;
        foreach ($this->layers as $at => $layer) {
            $isLast = $at === array_key_last($this->layers);
            $x = $layer->forward($firstOnly && $isLast ? $x->narrow(1, 0, 1) : $x, $x, $visible);
        }
        return $x;
    }
}
