<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Exception\ShapeException;
use Talario\Internal\Modules\RandomWeights;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/** Fills a tensor in place, outside the tape, and returns it. */
final class Init
{
    private function __construct() {}

    /** Uniform from `$a` to `$b`. */
    public static function uniform_(Tensor $tensor, float $a = 0.0, float $b = 1.0): Tensor
    {
        $tensor->detach()->uniform_($a, $b);
        return $tensor;
    }

    public static function normal_(Tensor $tensor, float $mean = 0.0, float $std = 1.0): Tensor
    {
        $tensor->detach()->normal_($mean, $std);
        return $tensor;
    }

    /** Normal, truncated to `$a` and `$b`, which are values and not standard deviations. */
    public static function truncNormal_(
        Tensor $tensor,
        float $mean = 0.0,
        float $std = 1.0,
        float $a = -2.0,
        float $b = 2.0,
    ): Tensor {
        if (!(is_finite($mean) && is_finite($std) && $std > 0 && $a < $b)) {
            throw new ArgumentException(vsprintf('truncNormal_: it needs a finite mean, a finite std above 0 and a below b, not %s, %s, %s and %s', array_map(
                Show::value(...),
                [$mean, $std, $a, $b],
            )));
        }
        self::expectFloats('truncNormal_', $tensor);
        $tensor
            ->detach()
            ->copy_(RandomWeights::truncatedNormal($tensor->shape(), $mean, $std, $a, $b, $tensor->device()));
        return $tensor;
    }

    public static function constant_(Tensor $tensor, int|float $val): Tensor
    {
        $tensor->detach()->fill_($val);
        return $tensor;
    }

    public static function ones_(Tensor $tensor): Tensor
    {
        return self::constant_($tensor, 1);
    }

    public static function zeros_(Tensor $tensor): Tensor
    {
        return self::constant_($tensor, 0);
    }

    /** The identity matrix, which need not be square. */
    public static function eye_(Tensor $tensor): Tensor
    {
        if ($tensor->dim() !== 2) {
            throw new ShapeException(
                'eye_: the tensor must have 2 dimensions, not shape ' . Show::value($tensor->shape()),
            );
        }
        $tensor->detach()->copy_(Tensor::eye($tensor->size(0), $tensor->size(1), device: $tensor->device()));
        return $tensor;
    }

    /** Uniform, with a variance of `gain² · 2 / (fanIn + fanOut)` (Glorot and Bengio, 2010). */
    public static function xavierUniform_(Tensor $tensor, float $gain = 1.0): Tensor
    {
        $bound = sqrt(3) * self::deviation('xavierUniform_', $tensor, $gain, 0.5);
        return self::uniform_($tensor, -$bound, $bound);
    }

    /** Normal, with the variance of `xavierUniform_`. */
    public static function xavierNormal_(Tensor $tensor, float $gain = 1.0): Tensor
    {
        return self::normal_($tensor, std: self::deviation('xavierNormal_', $tensor, $gain, 0.5));
    }

    /**
     * Uniform, with a variance of `gain² / fan` (He et al., 2015).
     *
     * @param float $a the slope of a leaky ReLU
     * @param string $mode 'fan_in' or 'fan_out'
     */
    public static function kaimingUniform_(
        Tensor $tensor,
        float $a = 0.0,
        string $mode = 'fan_in',
        string $nonlinearity = 'leaky_relu',
    ): Tensor {
        $bound = sqrt(3) * self::kaiming('kaimingUniform_', $tensor, $mode, self::calculateGain($nonlinearity, $a));
        return self::uniform_($tensor, -$bound, $bound);
    }

    /** Normal, with the variance of `kaimingUniform_`. */
    public static function kaimingNormal_(
        Tensor $tensor,
        float $a = 0.0,
        string $mode = 'fan_in',
        string $nonlinearity = 'leaky_relu',
    ): Tensor {
        return self::normal_($tensor, std: self::kaiming(
            'kaimingNormal_',
            $tensor,
            $mode,
            self::calculateGain($nonlinearity, $a),
        ));
    }

    /** Orthonormal rows, or columns if they are fewer, times `$gain`. Dimensions after the first count as one. */
    public static function orthogonal_(Tensor $tensor, float $gain = 1.0): Tensor
    {
        [$columns] = self::fans('orthogonal_', $tensor);
        self::expectFloats('orthogonal_', $tensor);
        if ($tensor->numel() > 0) {
            $matrix = RandomWeights::orthogonal($tensor->size(0), $columns, $tensor->device());
            $tensor->detach()->copy_($matrix->mul($gain)->reshape($tensor->shape()));
        }
        return $tensor;
    }

    /**
     * The gain that suits a nonlinearity, which is named as in PyTorch: 'relu', 'leaky_relu', 'conv2d' and so on.
     *
     * @param ?float $param the slope of a leaky ReLU
     */
    public static function calculateGain(string $nonlinearity, ?float $param = null): float
    {
        $linear = ['linear', 'conv1d', 'conv2d', 'conv3d', 'conv_transpose1d', 'conv_transpose2d', 'conv_transpose3d'];
        $gains = array_fill_keys($linear, 1.0)
        + [
            'sigmoid' => 1.0,
            'tanh' => 5 / 3,
            'relu' => M_SQRT2,
            'leaky_relu' => sqrt(2 / (1 + ($param ?? 0.01) ** 2)),
            'selu' => 0.75,
        ];
        Check::oneOf('calculateGain', 'nonlinearity', $nonlinearity, array_keys($gains));
        return $gains[$nonlinearity];
    }

    private static function kaiming(string $owner, Tensor $tensor, string $mode, float $gain): float
    {
        Check::oneOf($owner, 'mode', $mode, ['fan_in', 'fan_out']);
        return self::deviation($owner, $tensor, $gain, $mode === 'fan_in' ? 1.0 : 0.0);
    }

    /** @param float $share how much the fan-in counts, from 0 to 1; the fan-out has the rest */
    private static function deviation(string $owner, Tensor $tensor, float $gain, float $share): float
    {
        Check::atLeast($owner, 0, ['gain' => $gain]);
        [$in, $out] = self::fans($owner, $tensor);
        return $tensor->numel() === 0 ? 0.0 : $gain / sqrt(($share * $in) + ((1 - $share) * $out));
    }

    /** @return array{int, int} the inputs to each output, and the outputs from each input */
    private static function fans(string $owner, Tensor $tensor): array
    {
        if ($tensor->dim() < 2) {
            throw new ShapeException(
                "{$owner}: the tensor must have 2 or more dimensions, not shape " . Show::value($tensor->shape()),
            );
        }
        $window = (int) array_product(array_slice($tensor->shape(), 2));
        return [$tensor->size(1) * $window, $tensor->size(0) * $window];
    }

    private static function expectFloats(string $owner, Tensor $tensor): void
    {
        if (!$tensor->isFloatingPoint()) {
            throw new DTypeException("{$owner}: the dtype must be floating point, not {$tensor->dtype()->value}");
        }
    }
}
