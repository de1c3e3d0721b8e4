<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * The activation functions of published models.
 *
 * @internal
 */
enum Activation
{
    case Gelu;
    case GeluTanh;
    case QuickGelu;
    case Relu;
    case Silu;
    case Tanh;

    /** By transformers' names. */
    private const NAMED = [
        'gelu' => self::Gelu,
        'gelu_python' => self::Gelu,
        'gelu_new' => self::GeluTanh,
        'gelu_fast' => self::GeluTanh,
        'gelu_pytorch_tanh' => self::GeluTanh,
        'quick_gelu' => self::QuickGelu,
        'relu' => self::Relu,
        'silu' => self::Silu,
        'swish' => self::Silu,
        'tanh' => self::Tanh,
    ];

    public static function of(Config $config, string $key, string $default): self
    {
        return $config->choice($key, self::NAMED, $default);
    }

    public function apply(Tensor $x): Tensor
    {
        return match ($this) {
            self::Gelu => F::gelu($x),
            self::GeluTanh => F::gelu($x, 'tanh'),
            self::QuickGelu => $x->mul($x->mul(1.702)->sigmoid()),
            self::Relu => $x->relu(),
            self::Silu => F::silu($x),
            self::Tanh => $x->tanh(),
        };
    }
}
