<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\Tensor;

/** @internal */
final class Gpt2Block extends Module
{
    private readonly int $heads;
    private readonly LayerNorm $attentionNorm;
    private readonly Linear $attentionIn;
    private readonly Linear $attentionOut;
    private readonly Sequential $network;

    public function __construct(
        Config $config,
        Loader $loader,
        private readonly int $depth,
    ) {
        [$width, $eps] = [$config->size('n_embd'), $config->float('layer_norm_epsilon', 1e-5)];
        $inner = $config->size('n_inner', 4 * $width);
        $this->heads = Heads::expectEven($width, $config->size('n_head'));
        $this->attentionNorm = $loader->layerNorm('ln_1', $width, $eps);
        $this->attentionIn = $loader->linear('attn.c_attn', $width, 3 * $width, isTransposed: true);
        $this->attentionOut = $loader->linear('attn.c_proj', $width, $width, isTransposed: true);
        $this->network = new Sequential(
            $loader->layerNorm('ln_2', $width, $eps),
            $loader->linear('mlp.c_fc', $width, $inner, isTransposed: true),
            Activation::of($config, 'activation_function', 'gelu_new'),
            $loader->linear('mlp.c_proj', $inner, $width, isTransposed: true),
        );
    }

    public function forward(Tensor $x, KeyValueCache $cache): Tensor
    {
        $all = Heads::split($this->attentionIn->forward($this->attentionNorm->forward($x)), 3 * $this->heads);
        [$queries, $keys, $values] = $all->chunk(3, 1);
        $x = $x->add($this->attentionOut->forward(Heads::join($cache->attend($this->depth, $queries, $keys, $values))));
        /** @var Tensor $change */
        $change = $this->network->forward($x);
        return $x->add($change);
    }
}
