<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Talario\Internal\Pretrained\Config;
use Talario\NN\GELU;
use Talario\NN\Module;
use Talario\NN\ReLU;
use Talario\NN\SiLU;

/**
 * The activations, by their names in config.json.
 *
 * @internal
 */
final class Activation
{
    public static function of(Config $config, string $key, string $default): Module
    {
        return match ($config->choice($key, [
            $default,
            ...array_diff(['gelu', 'gelu_new', 'gelu_pytorch_tanh', 'relu', 'silu'], [$default]),
        ])) {
            'gelu' => new GELU(),
            'relu' => new ReLU(),
            'silu' => new SiLU(),
            default => new GELU('tanh'),
        };
    }
}
