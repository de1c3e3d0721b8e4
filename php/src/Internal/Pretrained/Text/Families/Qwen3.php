<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Config;

/**
 * Qwen 3, which normalises each head's queries and keys in place of Qwen 2's biases.
 *
 * @internal
 */
final class Qwen3 extends Qwen2
{
    protected const HEAD_WIDTH = 128;

    protected const NAMES = [
        ...parent::NAMES,
        'queryNorm' => 'model.layers.{layer}.self_attn.q_norm',
        'keyNorm' => 'model.layers.{layer}.self_attn.k_norm',
    ];

    #[Override]
    protected function biases(Config $config): array
    {
        return Llama::biases($config);
    }
}
