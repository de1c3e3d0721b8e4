<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

use Override;
use Talario\Internal\Pretrained\Config;

/**
 * Qwen 2 and 2.5, which are Llama with biases for queries, keys and values. The later layers may have a sliding window.
 *
 * @internal
 */
class Qwen2 extends Llama
{
    protected const FIXED = ['is_causal' => true, 'mlp_bias' => false, 'use_mrope' => false];

    protected const MAX_TOKENS = 32_768;

    #[Override]
    protected function layersWithoutWindow(Config $config): array
    {
        $firstLocal = $config->size('max_window_layers', 28, least: 0);
        return self::globalLayers($config, static fn(int $layer): bool => $layer < $firstLocal);
    }

    #[Override]
    protected function biases(Config $config): array
    {
        $config->expect(['attention_bias' => true]);
        return [true, false];
    }

    #[Override]
    protected function window(Config $config): ?int
    {
        $window = $config->sizeOrOff('sliding_window', 4096);
        return $config->flag('use_sliding_window') ? $window : null;
    }
}
