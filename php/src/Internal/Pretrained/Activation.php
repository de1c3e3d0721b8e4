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
    case Identity;
    case QuickGelu;
    case Relu;
    case Sigmoid;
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

    /** By their classes in PyTorch, as sentence-transformers names them. */
    private const CLASSES = [
        'GELU' => self::Gelu,
        'Identity' => self::Identity,
        'ReLU' => self::Relu,
        'Sigmoid' => self::Sigmoid,
        'SiLU' => self::Silu,
        'Tanh' => self::Tanh,
    ];

    public static function ofClass(Config $config, string $key, string $default): self
    {
        $class = $config->string($key, $default);
        $known = str_starts_with($class, 'torch.') ? self::CLASSES[basename(strtr($class, '.', '/'))] ?? null : null;
        return $known ?? throw $config->unsupported(
            $key,
            "it may be PyTorch's " . implode(' or ', array_keys(self::CLASSES)),
        );
    }

    public static function of(Config $config, string $key, string $default): self
    {
        return $config->choice($key, self::NAMED, $default);
    }

    public function apply(Tensor $x): Tensor
    {
        return match ($this) {
            self::Gelu => F::gelu($x),
            self::GeluTanh => F::gelu($x, 'tanh'),
            self::Identity => $x,
            self::QuickGelu => $x->mul($x->mul(1.702)->sigmoid()),
            self::Relu => $x->relu(),
            self::Sigmoid => $x->sigmoid(),
            self::Silu => F::silu($x),
            self::Tanh => $x->tanh(),
        };
    }
}
