<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Text\TransformerSpec;

/**
 * Mistral, which is Llama with sliding-window attention and no biases.
 *
 * @internal
 */
final class Mistral extends Llama
{
    #[Override]
    protected function spec(Config $config): TransformerSpec
    {
        $config->expect(['attention_bias' => false, 'mlp_bias' => false]);
        return parent::spec($config);
    }

    #[Override]
    protected function window(Config $config): ?int
    {
        return $config->sizeOrOff('sliding_window', 4096);
    }
}
