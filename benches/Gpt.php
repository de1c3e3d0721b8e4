<?php

declare(strict_types=1);

namespace Talario\Benches;

use Talario\Autograd;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Tensor;

/** Pre-norm blocks of causal attention. By default it is a small model over bytes. */
final class Gpt extends Module
{
    public const VOCABULARY = 256;
    public const CONTEXT = 128;

    /** Whether each block's activations are computed again for the backward pass. */
    public bool $checkpoints = false;

    private Embedding $tokens;
    private Embedding $positions;

    /** @var list<array{LayerNorm, Linear, Linear, LayerNorm, Linear, Linear}> */
    private array $blocks = [];

    private LayerNorm $norm;
    private Linear $head;

    public function __construct(
        int $width,
        int $depth = 4,
        private int $heads = 4,
        int $vocabulary = self::VOCABULARY,
        int $context = self::CONTEXT,
    ) {
        $this->tokens = new Embedding($vocabulary, $width);
        $this->positions = new Embedding($context, $width);
        for ($block = 0; $block < $depth; $block++) {
            $this->blocks[] = [
                new LayerNorm($width),
                new Linear($width, 3 * $width),
                new Linear($width, $width),
                new LayerNorm($width),
                new Linear($width, 4 * $width),
                new Linear(4 * $width, $width),
            ];
        }
        $this->norm = new LayerNorm($width);
        $this->head = new Linear($width, $vocabulary);
    }

    /** The logits, with a row for each token of each sequence. */
    public function forward(Tensor $ids): Tensor
    {
        $x = $this->tokens->forward($ids)->add($this->positions->forward(Tensor::arange($ids->size(1))));
        foreach ($this->blocks as $layers) {
            $x = $this->checkpoints ? Autograd::checkpoint($this->block(...), $layers, $x) : $this->block($layers, $x);
        }
        return $this->head->forward($this->norm->forward($x))->flatten(0, 1);
    }

    /** @param array{LayerNorm, Linear, Linear, LayerNorm, Linear, Linear} $layers */
    private function block(array $layers, Tensor $x): Tensor
    {
        [$beforeAttention, $qkv, $projection, $beforeMlp, $up, $down] = $layers;
        $shape = [$x->size(0), $x->size(1), $this->heads, -1];
        $heads = static fn(Tensor $all): Tensor => $all->view($shape)->transpose(1, 2);
        /** @var array{Tensor, Tensor, Tensor} $parts */
        $parts = array_map($heads, $qkv->forward($beforeAttention->forward($x))->chunk(3, -1));
        $mixed = F::scaledDotProductAttention($parts[0], $parts[1], $parts[2], isCausal: true);
        $x = $x->add($projection->forward($mixed->transpose(1, 2)->flatten(2)));
        return $x->add($down->forward(F::gelu($up->forward($beforeMlp->forward($x)))));
    }
}
