<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * Attention in which a group of heads shares its keys and values, and then a gated network.
 *
 * @internal
 */
final class LlamaBlock extends Module
{
    private readonly int $heads;
    private readonly int $groups;
    private readonly RMSNorm $attentionNorm;

    /** @var array{query: Linear, key: Linear, value: Linear, output: Linear} */
    private readonly array $attention;

    private readonly RMSNorm $networkNorm;
    private readonly Linear $gate;
    private readonly Linear $up;
    private readonly Linear $down;

    public function __construct(
        Config $config,
        Loader $loader,
        private readonly int $depth,
        int $headWidth,
    ) {
        [$width, $inner] = [$config->size('hidden_size'), $config->size('intermediate_size')];
        [$eps, $bias] = [$config->float('rms_norm_eps', 1e-6), $config->flag('attention_bias')];
        $this->heads = $config->size('num_attention_heads');
        $this->groups = Heads::expectEven($this->heads, $config->size('num_key_value_heads', $this->heads));
        $this->attentionNorm = $loader->rmsNorm('input_layernorm', $width, $eps);
        $this->attention = [
            'query' => $loader->linear('self_attn.q_proj', $width, $this->heads * $headWidth, $bias),
            'key' => $loader->linear('self_attn.k_proj', $width, $this->groups * $headWidth, $bias),
            'value' => $loader->linear('self_attn.v_proj', $width, $this->groups * $headWidth, $bias),
            'output' => $loader->linear('self_attn.o_proj', $this->heads * $headWidth, $width, $bias),
        ];

        $config->choice('hidden_act', ['silu']);
        $this->networkNorm = $loader->rmsNorm('post_attention_layernorm', $width, $eps);
        $this->gate = $loader->linear('mlp.gate_proj', $width, $inner, $config->flag('mlp_bias'));
        $this->up = $loader->linear('mlp.up_proj', $width, $inner, $config->flag('mlp_bias'));
        $this->down = $loader->linear('mlp.down_proj', $inner, $width, $config->flag('mlp_bias'));
    }

    public function forward(Tensor $x, Rotary $rotary, KeyValueCache $cache): Tensor
    {
        $normed = $this->attentionNorm->forward($x);
        $heard = $cache->attend(
            $this->depth,
            $rotary->turn(Heads::split($this->attention['query']->forward($normed), $this->heads)),
            $rotary->turn(Heads::split($this->attention['key']->forward($normed), $this->groups)),
            Heads::split($this->attention['value']->forward($normed), $this->groups),
        );
        $x = $x->add($this->attention['output']->forward(Heads::join($heard)));

        $normed = $this->networkNorm->forward($x);
        return $x->add($this->down->forward(F::silu($this->gate->forward($normed))->mul($this->up->forward($normed))));
    }
}
