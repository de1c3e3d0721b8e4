<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Loader;
use Talario\NN\Dropout;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Attention and then a two-layer network, each added to its input and normalised afterwards.
 *
 * @internal
 */
final class BertLayer extends Module
{
    private readonly int $heads;

    /** @var array{query: Linear, key: Linear, value: Linear, output: Linear} */
    private readonly array $attention;

    private readonly LayerNorm $attentionNorm;
    private readonly Dropout $attentionDropout;
    private readonly Linear $up;
    private readonly Module $activation;
    private readonly Linear $down;
    private readonly LayerNorm $outputNorm;
    private readonly Dropout $dropout;

    public function __construct(BertDialect $dialect, Loader $loader)
    {
        [$width, $inner] = [$dialect->width, $dialect->size('intermediate_size')];
        $square = static fn(string $name): Linear => $loader->linear($dialect->name($name), $width, $width);
        $this->heads = Heads::expectEven($width, $dialect->size('num_attention_heads'));
        $this->attention = [
            'query' => $square('attention.self.query'),
            'key' => $square('attention.self.key'),
            'value' => $square('attention.self.value'),
            'output' => $square('attention.output.dense'),
        ];
        $this->attentionNorm = $loader->layerNorm($dialect->name('attention.output.LayerNorm'), $width, $dialect->eps);
        $this->attentionDropout = $dialect->dropout('attention_probs_dropout_prob');
        $this->up = $loader->linear($dialect->name('intermediate.dense'), $width, $inner);
        $this->activation = Activation::of($dialect->config, $dialect->name('hidden_act'), 'gelu');
        $this->down = $loader->linear($dialect->name('output.dense'), $inner, $width);
        $this->outputNorm = $loader->layerNorm($dialect->name('output.LayerNorm'), $width, $dialect->eps);
        $this->dropout = $dialect->dropout('hidden_dropout_prob');
    }

    /** The tokens `$x` look at those of `$context` that are visible. */
    public function forward(Tensor $x, Tensor $context, ?Tensor $visible): Tensor
    {
        $heard = F::scaledDotProductAttention(
            Heads::split($this->attention['query']->forward($x), $this->heads),
            Heads::split($this->attention['key']->forward($context), $this->heads),
            Heads::split($this->attention['value']->forward($context), $this->heads),
            $visible,
            dropoutP: $this->training() ? $this->attentionDropout->p : 0.0,
        );
        $heard = $this->attention['output']->forward(Heads::join($heard));
        $x = $this->attentionNorm->forward($this->dropout->forward($heard)->add($x));

        /** @var Tensor $inner */
        $inner = ($this->activation)($this->up->forward($x));
        return $this->outputNorm->forward($this->dropout->forward($this->down->forward($inner))->add($x));
    }
}
