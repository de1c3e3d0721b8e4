<?php

// The extension's classes, for IDEs and static analysis. `cargo xtask census` writes this file.

namespace Talario {
enum DType: string
{
    case Float32 = 'float32';
    case Int64 = 'int64';
    case UInt8 = 'uint8';
    case Bool = 'bool';
    case Float16 = 'float16';
    case BFloat16 = 'bfloat16';
}
}

namespace Talario {
enum Precision: string
{
    case Exact = 'exact';
    case Fast = 'fast';
}
}

namespace Talario {
interface TalarioException extends \Throwable {}
}

namespace Talario\Exception {
class ArgumentException extends \InvalidArgumentException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class ShapeException extends \InvalidArgumentException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class DTypeException extends \InvalidArgumentException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class IndexException extends \OutOfBoundsException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class DeviceException extends \RuntimeException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class MemoryException extends \RuntimeException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class AutogradException extends \LogicException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class FileException extends \RuntimeException implements \Talario\TalarioException {}
}

namespace Talario\Exception {
class InternalException extends \RuntimeException implements \Talario\TalarioException {}
}

namespace Talario {
/**
 * An n-dimensional array on a device, which can record how it was computed.
 * @implements \ArrayAccess<mixed, \Talario\Tensor>
 * @implements \IteratorAggregate<int, \Talario\Tensor>
 */
final class Tensor implements \ArrayAccess, \Countable, \IteratorAggregate, \JsonSerializable
{
    /**
     * `max(self, 0)`. After a linear layer or a convolution, it is computed in the same kernel.
     */
    public function relu(): \Talario\Tensor {}
    /**
     * `relu`, written back to this tensor.
     */
    public function relu_(): \Talario\Tensor {}
    /**
     * `1 / (1 + exp(-self))`.
     */
    public function sigmoid(): \Talario\Tensor {}
    /**
     * `sigmoid`, written back to this tensor.
     */
    public function sigmoid_(): \Talario\Tensor {}
    /**
     * The hyperbolic tangent of each element.
     */
    public function tanh(): \Talario\Tensor {}
    /**
     * `tanh`, written back to this tensor.
     */
    public function tanh_(): \Talario\Tensor {}
    /**
     * `self + alpha * other`.
     */
    public function add(\Talario\Tensor|int|float|bool $other, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `add`, written back to this tensor.
     */
    public function add_(\Talario\Tensor|int|float|bool $other, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `self - alpha * other`.
     */
    public function sub(\Talario\Tensor|int|float|bool $other, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `sub`, written back to this tensor.
     */
    public function sub_(\Talario\Tensor|int|float|bool $other, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `self * other`.
     */
    public function mul(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `mul`, written back to this tensor.
     */
    public function mul_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self` to the power `exponent`.
     */
    public function pow(\Talario\Tensor|int|float|bool $exponent): \Talario\Tensor {}
    /**
     * `pow`, written back to this tensor.
     */
    public function pow_(\Talario\Tensor|int|float|bool $exponent): \Talario\Tensor {}
    /**
     * `-self`.
     */
    public function neg(): \Talario\Tensor {}
    /**
     * `neg`, written back to this tensor.
     */
    public function neg_(): \Talario\Tensor {}
    /**
     * `self + value * tensor1 * tensor2`.
     */
    public function addcmul(\Talario\Tensor $tensor1, \Talario\Tensor $tensor2, int|float|bool $value = 1): \Talario\Tensor {}
    /**
     * `addcmul`, written back to this tensor.
     */
    public function addcmul_(\Talario\Tensor $tensor1, \Talario\Tensor $tensor2, int|float|bool $value = 1): \Talario\Tensor {}
    /**
     * `self + value * tensor1 / tensor2`.
     */
    public function addcdiv(\Talario\Tensor $tensor1, \Talario\Tensor $tensor2, int|float|bool $value = 1): \Talario\Tensor {}
    /**
     * `addcdiv`, written back to this tensor.
     */
    public function addcdiv_(\Talario\Tensor $tensor1, \Talario\Tensor $tensor2, int|float|bool $value = 1): \Talario\Tensor {}
    /**
     * `self + weight * (end - self)`, exact at both ends.
     */
    public function lerp(\Talario\Tensor $end, \Talario\Tensor|int|float|bool $weight): \Talario\Tensor {}
    /**
     * `lerp`, written back to this tensor.
     */
    public function lerp_(\Talario\Tensor $end, \Talario\Tensor|int|float|bool $weight): \Talario\Tensor {}
    /**
     * The square matrix with this vector on a diagonal, or a copy of that diagonal of this matrix.
     */
    public function diag(int $diagonal = 0): \Talario\Tensor {}
    /**
     * The opposite of `diagonal`: zeros, with the last dimension on a diagonal of two new ones.
     */
    public function diagEmbed(int $offset = 0, int $dim1 = -2, int $dim2 = -1): \Talario\Tensor {}
    /**
     * The sum of a matrix's diagonal.
     */
    public function trace(): \Talario\Tensor {}
    /**
     * A copy turned by `k` right angles, from the first of two dimensions towards the second.
     * @param list<int>|int|null $dims
     */
    public function rot90(int $k = 1, array|int|null $dims = null): \Talario\Tensor {}
    /**
     * `repeat`, in which the leading dimensions that have no count are not repeated.
     * @param list<int>|int $dims
     */
    public function tile(array|int $dims): \Talario\Tensor {}
    /**
     * The Kronecker product: a block for each element, which is `other` times that.
     */
    public function kron(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * The cross products of the vectors along `dim`, which by default is the first dimension of size 3.
     */
    public function cross(\Talario\Tensor $other, int|null $dim = null): \Talario\Tensor {}
    /**
     * Each element less the one before it along a dimension, `n` times over, after `prepend` and `append` are joined on.
     */
    public function diff(int $n = 1, int $dim = -1, \Talario\Tensor|null $prepend = null, \Talario\Tensor|null $append = null): \Talario\Tensor {}
    /**
     * Views of a dimension in so many pieces, whose sizes differ by at most 1, or cut at a list of indices.
     * @param \Talario\Tensor|list<int>|int $indicesOrSections
     * @return list<\Talario\Tensor>
     */
    public function tensorSplit(\Talario\Tensor|array|int $indicesOrSections, int $dim = 0): array {}
    /**
     * `self` where `condition` is true, and `other` elsewhere.
     */
    public function where(\Talario\Tensor $condition, \Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `value` where `mask` is true, and `self` elsewhere.
     */
    public function maskedFill(\Talario\Tensor $mask, \Talario\Tensor|int|float|bool $value): \Talario\Tensor {}
    /**
     * `maskedFill`, written back to this tensor.
     */
    public function maskedFill_(\Talario\Tensor $mask, \Talario\Tensor|int|float|bool $value): \Talario\Tensor {}
    /**
     * The larger of each pair of elements, or NaN if either is. Equal ones share the gradient.
     */
    public function maximum(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * The smaller of each pair of elements, or NaN if either is. Equal ones share the gradient.
     */
    public function minimum(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * Each element raised to `min`, then lowered to `max`.
     */
    public function clamp(\Talario\Tensor|int|float|bool|null $min = null, \Talario\Tensor|int|float|bool|null $max = null): \Talario\Tensor {}
    /**
     * `clamp`, written back to this tensor.
     */
    public function clamp_(\Talario\Tensor|int|float|bool|null $min = null, \Talario\Tensor|int|float|bool|null $max = null): \Talario\Tensor {}
    /**
     * Each element raised to `min`.
     */
    public function clampMin(\Talario\Tensor|int|float|bool $min): \Talario\Tensor {}
    /**
     * `clampMin`, written back to this tensor.
     */
    public function clampMin_(\Talario\Tensor|int|float|bool $min): \Talario\Tensor {}
    /**
     * Each element lowered to `max`.
     */
    public function clampMax(\Talario\Tensor|int|float|bool $max): \Talario\Tensor {}
    /**
     * `clampMax`, written back to this tensor.
     */
    public function clampMax_(\Talario\Tensor|int|float|bool $max): \Talario\Tensor {}
    /**
     * Each matrix with zeros above a diagonal: the main one, or one that far to its right.
     */
    public function tril(int $diagonal = 0): \Talario\Tensor {}
    /**
     * `tril`, written back to this tensor.
     */
    public function tril_(int $diagonal = 0): \Talario\Tensor {}
    /**
     * Each matrix with zeros below a diagonal: the main one, or one that far to its right.
     */
    public function triu(int $diagonal = 0): \Talario\Tensor {}
    /**
     * `triu`, written back to this tensor.
     */
    public function triu_(int $diagonal = 0): \Talario\Tensor {}
    /**
     * `self == other`, for each element.
     */
    public function eq(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self != other`, for each element.
     */
    public function ne(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self < other`, for each element.
     */
    public function lt(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self <= other`, for each element.
     */
    public function le(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self > other`, for each element.
     */
    public function gt(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self >= other`, for each element.
     */
    public function ge(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * Whether both have the same shape and equal elements.
     */
    public function equal(\Talario\Tensor $other): bool {}
    /**
     * Whether each element is within `atol + rtol * |other|` of `other`.
     */
    public function isclose(\Talario\Tensor $other, float $rtol = 1e-5, float $atol = 1e-8, bool $equalNan = false): \Talario\Tensor {}
    /**
     * Whether `isclose` holds for every element.
     */
    public function allclose(\Talario\Tensor $other, float $rtol = 1e-5, float $atol = 1e-8, bool $equalNan = false): bool {}
    /**
     * The elements as float32.
     */
    public function float(): \Talario\Tensor {}
    /**
     * The elements as float16.
     */
    public function half(): \Talario\Tensor {}
    /**
     * The elements as bfloat16.
     */
    public function bfloat16(): \Talario\Tensor {}
    /**
     * The elements as int64, truncated towards zero.
     */
    public function long(): \Talario\Tensor {}
    /**
     * The elements as uint8: truncated towards zero, then wrapped.
     */
    public function byte(): \Talario\Tensor {}
    /**
     * Whether each element is not zero.
     */
    public function bool(): \Talario\Tensor {}
    /**
     * The elements in the dtype of `other`, on its device.
     */
    public function typeAs(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * A tensor with the same elements in new storage. Gradients flow through it.
     */
    public function clone(): \Talario\Tensor {}
    /**
     * This tensor if its elements lie in row-major order, and otherwise a copy in which they do.
     */
    public function contiguous(): \Talario\Tensor {}
    /**
     * Overwrites the elements with those of `src`, which is broadcast, converted, and fetched from its device.
     */
    public function copy_(\Talario\Tensor $src): \Talario\Tensor {}
    /**
     * Sets every element to `value`.
     */
    public function fill_(\Talario\Tensor|int|float|bool $value): \Talario\Tensor {}
    /**
     * Sets every element to zero.
     */
    public function zero_(): \Talario\Tensor {}
    /**
     * The distance of order `p` from each row of [.., n, features] to each of [.., m, features], as [.., n, m]. By default, Euclidean distances of more than 25 rows come from a matrix product, which loses digits of close pairs.
     */
    public static function cdist(\Talario\Tensor $x1, \Talario\Tensor $x2, float $p = 2.0, string $computeMode = 'use_mm_for_euclid_dist_if_necessary'): \Talario\Tensor {}
    /**
     * `self / other`: in floating point, or rounded in the dtype of the operands.
     */
    public function div(\Talario\Tensor|int|float|bool $other, string|null $roundingMode = null): \Talario\Tensor {}
    /**
     * `div`, written back to this tensor.
     */
    public function div_(\Talario\Tensor|int|float|bool $other, string|null $roundingMode = null): \Talario\Tensor {}
    /**
     * The remainder of `self / other`, with the sign of `other`.
     */
    public function remainder(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `remainder`, written back to this tensor.
     */
    public function remainder_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * The remainder of `self / other`, with the sign of `self`.
     */
    public function fmod(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `fmod`, written back to this tensor.
     */
    public function fmod_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * Multiplies the operands, and sums over the dimensions whose letters are not after the `->`, as in `'bij,bjk->bik'`. `...` stands for dimensions that broadcast. The cheapest pair is multiplied first.
     * @param \Talario\Tensor|list<\Talario\Tensor> ...$operands
     */
    public static function einsum(string $equation, \Talario\Tensor|array ...$operands): \Talario\Tensor {}
    /**
     * The magnitude of each element.
     */
    public function abs(): \Talario\Tensor {}
    /**
     * `abs`, written back to this tensor.
     */
    public function abs_(): \Talario\Tensor {}
    /**
     * -1, 0 or 1 for each element. NaN gives 0.
     */
    public function sign(): \Talario\Tensor {}
    /**
     * `sign`, written back to this tensor.
     */
    public function sign_(): \Talario\Tensor {}
    /**
     * The square of each element.
     */
    public function square(): \Talario\Tensor {}
    /**
     * `square`, written back to this tensor.
     */
    public function square_(): \Talario\Tensor {}
    /**
     * The square root of each element.
     */
    public function sqrt(): \Talario\Tensor {}
    /**
     * `sqrt`, written back to this tensor.
     */
    public function sqrt_(): \Talario\Tensor {}
    /**
     * `1 / sqrt(self)`.
     */
    public function rsqrt(): \Talario\Tensor {}
    /**
     * `rsqrt`, written back to this tensor.
     */
    public function rsqrt_(): \Talario\Tensor {}
    /**
     * `1 / self`.
     */
    public function reciprocal(): \Talario\Tensor {}
    /**
     * `reciprocal`, written back to this tensor.
     */
    public function reciprocal_(): \Talario\Tensor {}
    /**
     * e to the power of each element.
     */
    public function exp(): \Talario\Tensor {}
    /**
     * `exp`, written back to this tensor.
     */
    public function exp_(): \Talario\Tensor {}
    /**
     * `exp(self) - 1`, accurate near zero.
     */
    public function expm1(): \Talario\Tensor {}
    /**
     * `expm1`, written back to this tensor.
     */
    public function expm1_(): \Talario\Tensor {}
    /**
     * The natural logarithm of each element.
     */
    public function log(): \Talario\Tensor {}
    /**
     * `log`, written back to this tensor.
     */
    public function log_(): \Talario\Tensor {}
    /**
     * `log(1 + self)`, accurate near zero.
     */
    public function log1p(): \Talario\Tensor {}
    /**
     * `log1p`, written back to this tensor.
     */
    public function log1p_(): \Talario\Tensor {}
    /**
     * The logarithm of each element to base 2.
     */
    public function log2(): \Talario\Tensor {}
    /**
     * `log2`, written back to this tensor.
     */
    public function log2_(): \Talario\Tensor {}
    /**
     * The logarithm of each element to base 10.
     */
    public function log10(): \Talario\Tensor {}
    /**
     * `log10`, written back to this tensor.
     */
    public function log10_(): \Talario\Tensor {}
    /**
     * The sine of each element, in radians.
     */
    public function sin(): \Talario\Tensor {}
    /**
     * `sin`, written back to this tensor.
     */
    public function sin_(): \Talario\Tensor {}
    /**
     * The cosine of each element, in radians.
     */
    public function cos(): \Talario\Tensor {}
    /**
     * `cos`, written back to this tensor.
     */
    public function cos_(): \Talario\Tensor {}
    /**
     * The error function of each element.
     */
    public function erf(): \Talario\Tensor {}
    /**
     * `erf`, written back to this tensor.
     */
    public function erf_(): \Talario\Tensor {}
    /**
     * The inverse of the error function.
     */
    public function erfinv(): \Talario\Tensor {}
    /**
     * `erfinv`, written back to this tensor.
     */
    public function erfinv_(): \Talario\Tensor {}
    /**
     * Each element rounded down.
     */
    public function floor(): \Talario\Tensor {}
    /**
     * `floor`, written back to this tensor.
     */
    public function floor_(): \Talario\Tensor {}
    /**
     * Each element rounded up.
     */
    public function ceil(): \Talario\Tensor {}
    /**
     * `ceil`, written back to this tensor.
     */
    public function ceil_(): \Talario\Tensor {}
    /**
     * Each element rounded towards zero.
     */
    public function trunc(): \Talario\Tensor {}
    /**
     * `trunc`, written back to this tensor.
     */
    public function trunc_(): \Talario\Tensor {}
    /**
     * Each element rounded to so many decimal places, with halves going to the even neighbour.
     */
    public function round(int $decimals = 0): \Talario\Tensor {}
    /**
     * `round`, written back to this tensor.
     */
    public function round_(int $decimals = 0): \Talario\Tensor {}
    /**
     * Puts finite numbers in place of NaN and the infinities: by default 0 and the largest of the dtype.
     */
    public function nanToNum(float|null $nan = 0.0, float|null $posinf = null, float|null $neginf = null): \Talario\Tensor {}
    /**
     * `nanToNum`, written back to this tensor.
     */
    public function nanToNum_(float|null $nan = 0.0, float|null $posinf = null, float|null $neginf = null): \Talario\Tensor {}
    /**
     * A tensor of zeros, float32 by default.
     * @param list<int>|int $size
     */
    public static function zeros(array|int $size, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * A tensor of ones, float32 by default.
     * @param list<int>|int $size
     */
    public static function ones(array|int $size, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * A tensor with `fillValue` everywhere, by default in that number's dtype.
     * @param list<int>|int $size
     */
    public static function full(array|int $size, int|float|bool $fillValue, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * The numbers from `start` up to but not including `end`, `step` apart. Given one number, it counts from 0 to that. The dtype is int64 by default, or float32 if any of the three is a float.
     */
    public static function arange(int|float|bool $start = 0, int|float|bool|null $end = null, int|float|bool $step = 1, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `steps` evenly spaced numbers, from `start` to `end` inclusive.
     */
    public static function linspace(float $start, float $end, int $steps, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * A matrix with ones on its diagonal and zeros elsewhere. It is square unless `m` gives its columns.
     */
    public static function eye(int $n, int|null $m = null, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * A tensor that is about to be filled. It holds zeros, so that no result depends on stale memory.
     * @param list<int>|int $size
     */
    public static function empty(array|int $size, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Zeros with the shape of `input`, and by default its dtype and device.
     */
    public static function zerosLike(\Talario\Tensor $input, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Ones with the shape of `input`, and by default its dtype and device.
     */
    public static function onesLike(\Talario\Tensor $input, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `empty` with the shape of `input`, and by default its dtype and device.
     */
    public static function emptyLike(\Talario\Tensor $input, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `fillValue` in the shape of `input`, and by default with its dtype and device.
     */
    public static function fullLike(\Talario\Tensor $input, int|float|bool $fillValue, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Whether each element has its sign bit set, as -0 has.
     */
    public function signbit(): \Talario\Tensor {}
    /**
     * The magnitude of each element, with the sign of `other`.
     */
    public function copysign(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `copysign`, written back to this tensor.
     */
    public function copysign_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * What `trunc` leaves out of each element.
     */
    public function frac(): \Talario\Tensor {}
    /**
     * `frac`, written back to this tensor.
     */
    public function frac_(): \Talario\Tensor {}
    /**
     * The larger of each pair of elements, or the one that is not NaN.
     */
    public function fmax(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * The smaller of each pair of elements, or the one that is not NaN.
     */
    public function fmin(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `sum`, with NaN as 0.
     * @param list<int>|int|null $dim
     */
    public function nansum(array|int|null $dim = null, bool $keepdim = false, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The mean of the elements that are not NaN, over some dimensions or over all.
     * @param list<int>|int|null $dim
     */
    public function nanmean(array|int|null $dim = null, bool $keepdim = false, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * A draw for each element from the gamma distribution with that concentration and a rate of 1. It is at least the smallest normal float, or NaN for a negative concentration.
     * @internal
     */
    public function standardGamma(): \Talario\Tensor {}
    /**
     * The slices of a dimension at a list of int64 indices, such as some rows of a matrix.
     */
    public function indexSelect(int $dim, \Talario\Tensor $index): \Talario\Tensor {}
    /**
     * For each element of `index`, the element of this tensor at the same position but for that index along `dim`.
     */
    public function gather(int $dim, \Talario\Tensor $index, bool $sparseGrad = false): \Talario\Tensor {}
    /**
     * The elements where `mask` is true, as a list. It waits for the device, to count them.
     */
    public function maskedSelect(\Talario\Tensor $mask): \Talario\Tensor {}
    /**
     * The indices of the elements that are not zero: a row for each, or with `asTuple`, a tensor for each dimension. It waits for the device, to count them.
     * @return ($asTuple is true ? list<\Talario\Tensor> : \Talario\Tensor)
     */
    public function nonzero(bool $asTuple = false): \Talario\Tensor|array {}
    /**
     * Repeats each slice of a dimension, or each element of the flattened tensor. With a tensor of counts, it waits for the device unless `outputSize` gives their sum.
     */
    public function repeatInterleave(\Talario\Tensor|int|float|bool $repeats, int|null $dim = null, int|null $outputSize = null): \Talario\Tensor {}
    /**
     * The tensors end to end along a dimension. One of shape [0] fits any others.
     * @param list<\Talario\Tensor> $tensors
     */
    public static function cat(array $tensors, int $dim = 0): \Talario\Tensor {}
    /**
     * Tensors of one shape, along a new dimension.
     * @param list<\Talario\Tensor> $tensors
     */
    public static function stack(array $tensors, int $dim = 0): \Talario\Tensor {}
    /**
     * The whole tensor, repeated so many times along each dimension. Extra counts add leading dimensions.
     * @param list<int>|int $repeats
     */
    public function repeat(array|int $repeats): \Talario\Tensor {}
    /**
     * The elements in reverse order along some dimensions.
     * @param list<int>|int $dims
     */
    public function flip(array|int $dims): \Talario\Tensor {}
    /**
     * The elements shifted along some dimensions, or along the flattened tensor. Those that leave one end enter the other.
     * @param list<int>|int $shifts
     * @param list<int>|int|null $dims
     */
    public function roll(array|int $shifts, array|int|null $dims = null): \Talario\Tensor {}
    /**
     * Whether each element is NaN.
     */
    public function isnan(): \Talario\Tensor {}
    /**
     * Whether each element is infinite.
     */
    public function isinf(): \Talario\Tensor {}
    /**
     * Whether each element is neither NaN nor infinite.
     */
    public function isfinite(): \Talario\Tensor {}
    /**
     * Whether each element is zero.
     */
    public function logicalNot(): \Talario\Tensor {}
    /**
     * `logicalNot`, written back to this tensor.
     */
    public function logicalNot_(): \Talario\Tensor {}
    /**
     * Whether neither of each pair of elements is zero.
     */
    public function logicalAnd(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `logicalAnd`, written back to this tensor.
     */
    public function logicalAnd_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * Whether either of each pair of elements is not zero.
     */
    public function logicalOr(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `logicalOr`, written back to this tensor.
     */
    public function logicalOr_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * Whether just one of each pair of elements is zero.
     */
    public function logicalXor(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `logicalXor`, written back to this tensor.
     */
    public function logicalXor_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `~self`, for bools and integers.
     */
    public function bitwiseNot(): \Talario\Tensor {}
    /**
     * `bitwiseNot`, written back to this tensor.
     */
    public function bitwiseNot_(): \Talario\Tensor {}
    /**
     * `self & other`, for bools and integers.
     */
    public function bitwiseAnd(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `bitwiseAnd`, written back to this tensor.
     */
    public function bitwiseAnd_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self | other`, for bools and integers.
     */
    public function bitwiseOr(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `bitwiseOr`, written back to this tensor.
     */
    public function bitwiseOr_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self ^ other`, for bools and integers.
     */
    public function bitwiseXor(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `bitwiseXor`, written back to this tensor.
     */
    public function bitwiseXor_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self << other`, for integers. A shift by less than 0 or more than 63 gives 0.
     */
    public function bitwiseLeftShift(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `bitwiseLeftShift`, written back to this tensor.
     */
    public function bitwiseLeftShift_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `self >> other`, for integers. It keeps the sign.
     */
    public function bitwiseRightShift(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `bitwiseRightShift`, written back to this tensor.
     */
    public function bitwiseRightShift_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * The matrix product. A vector counts as a row on the left and a column on the right, and leading dimensions are broadcast.
     */
    public function matmul(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * The product of two matrices.
     */
    public function mm(\Talario\Tensor $mat2): \Talario\Tensor {}
    /**
     * The product of a matrix and a vector.
     */
    public function mv(\Talario\Tensor $vec): \Talario\Tensor {}
    /**
     * The inner product of two vectors.
     */
    public function dot(\Talario\Tensor $tensor): \Talario\Tensor {}
    /**
     * The products of two equally long batches of matrices.
     */
    public function bmm(\Talario\Tensor $mat2): \Talario\Tensor {}
    /**
     * The matrix of each element of this vector times each of another.
     */
    public function outer(\Talario\Tensor $vec2): \Talario\Tensor {}
    /**
     * `beta * self + alpha * mat1.mm(mat2)`. With a `beta` of 0, NaNs in this tensor do not reach the result.
     */
    public function addmm(\Talario\Tensor $mat1, \Talario\Tensor $mat2, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `addmm`, written back to this tensor.
     */
    public function addmm_(\Talario\Tensor $mat1, \Talario\Tensor $mat2, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `addmm` for a matrix times a vector.
     */
    public function addmv(\Talario\Tensor $mat, \Talario\Tensor $vec, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `addmv`, written back to this tensor.
     */
    public function addmv_(\Talario\Tensor $mat, \Talario\Tensor $vec, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `addmm` for two batches of matrices.
     */
    public function baddbmm(\Talario\Tensor $batch1, \Talario\Tensor $batch2, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `baddbmm`, written back to this tensor.
     */
    public function baddbmm_(\Talario\Tensor $batch1, \Talario\Tensor $batch2, int|float|bool $beta = 1, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * The largest element over some dimensions, or over all. Ties share the gradient.
     * @param list<int>|int|null $dim
     */
    public function amax(array|int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * The smallest element over some dimensions, or over all. Ties share the gradient.
     * @param list<int>|int|null $dim
     */
    public function amin(array|int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * The index of the first largest element along a dimension, or in the flattened tensor. NaN is the largest.
     */
    public function argmax(int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * The index of the first smallest element along a dimension, or in the flattened tensor. NaN is the smallest.
     */
    public function argmin(int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * The largest element. Given a dimension, the largest along it and their indices. Given a tensor, `maximum`.
     * @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     */
    public function max(\Talario\Tensor|int|float|bool|null $dim = null, bool $keepdim = false): \Talario\Tensor|array {}
    /**
     * The smallest element. Given a dimension, the smallest along it and their indices. Given a tensor, `minimum`.
     * @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     */
    public function min(\Talario\Tensor|int|float|bool|null $dim = null, bool $keepdim = false): \Talario\Tensor|array {}
    /**
     * The elements in order along a dimension, and their indices. NaN is the largest. The sort is always stable.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function sort(int $dim = -1, bool $descending = false, bool $stable = false): array {}
    /**
     * The indices that `sort` returns.
     */
    public function argsort(int $dim = -1, bool $descending = false, bool $stable = false): \Talario\Tensor {}
    /**
     * The `k` largest or smallest elements along a dimension, always in order, and their indices.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function topk(int $k, int $dim = -1, bool $largest = true, bool $sorted = true): array {}
    /**
     * The view at one index of a dimension, which is removed. A negative index counts from the end.
     */
    public function select(int $dim, int $index): \Talario\Tensor {}
    /**
     * The view of `length` elements of a dimension, from `start`. A negative start counts from the end.
     */
    public function narrow(int $dim, \Talario\Tensor|int|float|bool $start, int $length): \Talario\Tensor {}
    /**
     * The view of a diagonal of two dimensions, which becomes the last. A positive offset is to the right.
     */
    public function diagonal(int $offset = 0, int $dim1 = 0, int $dim2 = 1): \Talario\Tensor {}
    /**
     * Views of a dimension in pieces: of one size, of which the last may fall short, or of a list of sizes.
     * @param list<int>|int $splitSize
     * @return list<\Talario\Tensor>
     */
    public function split(array|int $splitSize, int $dim = 0): array {}
    /**
     * Views of a dimension in at most `chunks` pieces of one size, of which the last may fall short.
     * @return list<\Talario\Tensor>
     */
    public function chunk(int $chunks, int $dim = 0): array {}
    /**
     * The view at each index of a dimension.
     * @return list<\Talario\Tensor>
     */
    public function unbind(int $dim = 0): array {}
    /**
     * The windows of `size` elements that start `step` apart along a dimension. Their elements make a new last dimension. It is a view unless the windows overlap.
     */
    public function unfold(int $dimension, int $size, int $step): \Talario\Tensor {}
    /**
     * This tensor, with each slice of `source` in place of the slice at its index. Of several for one, the last stays.
     */
    public function indexCopy(int $dim, \Talario\Tensor $index, \Talario\Tensor $source): \Talario\Tensor {}
    /**
     * `indexCopy`, written back to this tensor.
     */
    public function indexCopy_(int $dim, \Talario\Tensor $index, \Talario\Tensor $source): \Talario\Tensor {}
    /**
     * This tensor, with `value` in the slices at these indices. A negative index counts from the end.
     */
    public function indexFill(int $dim, \Talario\Tensor $index, \Talario\Tensor|int|float|bool $value): \Talario\Tensor {}
    /**
     * `indexFill`, written back to this tensor.
     */
    public function indexFill_(int $dim, \Talario\Tensor $index, \Talario\Tensor|int|float|bool $value): \Talario\Tensor {}
    /**
     * This tensor, with the first elements of `source` one after another where `mask` is true.
     */
    public function maskedScatter(\Talario\Tensor $mask, \Talario\Tensor $source): \Talario\Tensor {}
    /**
     * `maskedScatter`, written back to this tensor.
     */
    public function maskedScatter_(\Talario\Tensor $mask, \Talario\Tensor $source): \Talario\Tensor {}
    /**
     * `gather`, with the other dimensions broadcast, or without `dim`, from the flattened tensor. A negative index counts from the end.
     */
    public function takeAlongDim(\Talario\Tensor $indices, int|null $dim = null): \Talario\Tensor {}
    /**
     * This tensor, with each element that `index` points to along `dim` reduced together with its values from `src`, or without `includeSelf`, replaced by their reduction.
     */
    public function scatterReduce(int $dim, \Talario\Tensor $index, \Talario\Tensor $src, string $reduce, bool $includeSelf = true): \Talario\Tensor {}
    /**
     * `scatterReduce`, written back to this tensor.
     */
    public function scatterReduce_(int $dim, \Talario\Tensor $index, \Talario\Tensor $src, string $reduce, bool $includeSelf = true): \Talario\Tensor {}
    /**
     * Numbers drawn uniformly from [0, 1).
     * @param list<int>|int $size
     */
    public static function rand(array|int $size, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Numbers drawn from the standard normal distribution.
     * @param list<int>|int $size
     */
    public static function randn(array|int $size, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Integers drawn uniformly from `low` up to but not including `high`. Given two arguments, they are `high` and `size`.
     * @param list<int>|int|null $high
     * @param list<int>|int|null $size
     */
    public static function randint(int $low = 0, array|int|null $high = null, array|int|null $size = null, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * The integers from 0 to `n - 1` in random order.
     */
    public static function randperm(int $n, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `rand` with the shape of `input`, and by default its dtype and device.
     */
    public static function randLike(\Talario\Tensor $input, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `randn` with the shape of `input`, and by default its dtype and device.
     */
    public static function randnLike(\Talario\Tensor $input, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * `randint` with the shape of `input`, and by default its dtype and device. Given one number, that is `high`.
     */
    public static function randintLike(\Talario\Tensor $input, int $low = 0, int|null $high = null, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * Fills the tensor with numbers drawn uniformly from `from` to `to`.
     */
    public function uniform_(float $from = 0.0, float $to = 1.0): \Talario\Tensor {}
    /**
     * Fills the tensor with numbers drawn from a normal distribution.
     */
    public function normal_(float $mean = 0.0, float $std = 1.0): \Talario\Tensor {}
    /**
     * The `k`th smallest element along a dimension, counting from 1, and its index. NaN is the largest.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function kthvalue(int $k, int $dim = -1, bool $keepdim = false): array {}
    /**
     * The middle element, or the lower of two. Given a dimension, those along it and their indices. It is NaN if any element is.
     * @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     */
    public function median(int|null $dim = null, bool $keepdim = false): \Talario\Tensor|array {}
    /**
     * The values that a share `q` of the elements lie below, along a dimension or among all. A list of shares adds a first dimension. It is NaN if any element is.
     */
    public function quantile(\Talario\Tensor|int|float|bool $q, int|null $dim = null, bool $keepdim = false, string $interpolation = 'linear'): \Talario\Tensor {}
    /**
     * The sum over some dimensions, or over all. Integers and bools are summed as int64.
     * @param list<int>|int|null $dim
     */
    public function sum(array|int|null $dim = null, bool $keepdim = false, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The mean over some dimensions, or over all.
     * @param list<int>|int|null $dim
     */
    public function mean(array|int|null $dim = null, bool $keepdim = false, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The product along a dimension, or of all elements. Integers and bools are multiplied as int64.
     */
    public function prod(int|null $dim = null, bool $keepdim = false, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * Whether no element is zero, over some dimensions or over all.
     * @param list<int>|int|null $dim
     */
    public function all(array|int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * Whether any element is not zero, over some dimensions or over all.
     * @param list<int>|int|null $dim
     */
    public function any(array|int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * The running sum along a dimension. Integers and bools are summed as int64.
     */
    public function cumsum(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * `cumsum`, written back to this tensor.
     */
    public function cumsum_(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The running product along a dimension. Integers and bools are multiplied as int64.
     */
    public function cumprod(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * `cumprod`, written back to this tensor.
     */
    public function cumprod_(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The largest element so far along a dimension, and the index where it was last seen. NaN is the largest.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function cummax(int $dim): array {}
    /**
     * The smallest element so far along a dimension, and the index where it was last seen. NaN is the smallest.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function cummin(int $dim): array {}
    /**
     * `log(cumsum(exp(self)))` along a dimension, without overflow or underflow.
     */
    public function logcumsumexp(int $dim): \Talario\Tensor {}
    /**
     * 1 with the probability that each element gives, and otherwise 0.
     */
    public function bernoulli(): \Talario\Tensor {}
    /**
     * Sets each element to 1 with probability `p`, and otherwise to 0.
     */
    public function bernoulli_(\Talario\Tensor|int|float|bool $p = 0.5): \Talario\Tensor {}
    /**
     * Indices into each row, drawn in proportion to its elements, which need not add up to 1.
     */
    public function multinomial(int $numSamples, bool $replacement = false): \Talario\Tensor {}
    /**
     * The opposite of `gather`: this tensor, with each element of `src` at its index along `dim`. Of several for one place, the last stays, unless `reduce` combines them.
     */
    public function scatter(int $dim, \Talario\Tensor $index, \Talario\Tensor|int|float|bool $src, string|null $reduce = null): \Talario\Tensor {}
    /**
     * `scatter`, written back to this tensor.
     */
    public function scatter_(int $dim, \Talario\Tensor $index, \Talario\Tensor|int|float|bool $src, string|null $reduce = null): \Talario\Tensor {}
    /**
     * This tensor, with each element of `src` added at its index along `dim`.
     */
    public function scatterAdd(int $dim, \Talario\Tensor $index, \Talario\Tensor $src): \Talario\Tensor {}
    /**
     * `scatterAdd`, written back to this tensor.
     */
    public function scatterAdd_(int $dim, \Talario\Tensor $index, \Talario\Tensor $src): \Talario\Tensor {}
    /**
     * This tensor, with `alpha` times each slice of `source` added to the slice at its index.
     */
    public function indexAdd(int $dim, \Talario\Tensor $index, \Talario\Tensor $source, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * `indexAdd`, written back to this tensor.
     */
    public function indexAdd_(int $dim, \Talario\Tensor $index, \Talario\Tensor $source, int|float|bool $alpha = 1): \Talario\Tensor {}
    /**
     * Whether each of `elements` is among `testElements`. NaN never is.
     */
    public static function isin(\Talario\Tensor|int|float|bool $elements, \Talario\Tensor|int|float|bool $testElements, bool $assumeUnique = false, bool $invert = false): \Talario\Tensor {}
    /**
     * The distinct elements, always in ascending order, or the distinct slices of a dimension. In a list after them come, if asked for, where each element or slice is among those, and how often each occurs. It waits for the device, to count them.
     * @return ($returnInverse is true ? list<\Talario\Tensor> : ($returnCounts is true ? list<\Talario\Tensor> : \Talario\Tensor))
     */
    public function unique(bool $sorted = true, bool $returnInverse = false, bool $returnCounts = false, int|null $dim = null): \Talario\Tensor|array {}
    /**
     * Exponentials that sum to 1 along `dim`.
     */
    public function softmax(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The logarithm of `softmax`, without its overflow or underflow.
     */
    public function logSoftmax(int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * `log(sum(exp(self)))` over some dimensions, without overflow.
     * @param list<int>|int $dim
     */
    public function logsumexp(array|int $dim, bool $keepdim = false): \Talario\Tensor {}
    /**
     * 2 to the power of each element.
     */
    public function exp2(): \Talario\Tensor {}
    /**
     * `exp2`, written back to this tensor.
     */
    public function exp2_(): \Talario\Tensor {}
    /**
     * `1 - erf(self)`, accurate where that is small.
     */
    public function erfc(): \Talario\Tensor {}
    /**
     * `erfc`, written back to this tensor.
     */
    public function erfc_(): \Talario\Tensor {}
    /**
     * The logarithm of the magnitude of the gamma function.
     */
    public function lgamma(): \Talario\Tensor {}
    /**
     * `lgamma`, written back to this tensor.
     */
    public function lgamma_(): \Talario\Tensor {}
    /**
     * The derivative of `lgamma`.
     */
    public function digamma(): \Talario\Tensor {}
    /**
     * `digamma`, written back to this tensor.
     */
    public function digamma_(): \Talario\Tensor {}
    /**
     * The `n`th derivative of `digamma`.
     */
    public function polygamma(int $n): \Talario\Tensor {}
    /**
     * `polygamma`, written back to this tensor.
     */
    public function polygamma_(int $n): \Talario\Tensor {}
    /**
     * The inverse of `sigmoid`. With `eps`, each element is first clamped to that far from 0 and 1.
     */
    public function logit(float|null $eps = null): \Talario\Tensor {}
    /**
     * `logit`, written back to this tensor.
     */
    public function logit_(float|null $eps = null): \Talario\Tensor {}
    /**
     * `self * log(other)`, which is 0 where `self` is, unless `other` is NaN.
     */
    public function xlogy(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `xlogy`, written back to this tensor.
     */
    public function xlogy_(\Talario\Tensor|int|float|bool $other): \Talario\Tensor {}
    /**
     * `log(exp(self) + exp(other))`, without overflow.
     */
    public function logaddexp(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * The variance over some dimensions, or over all. It divides by the number of elements less `correction`, which is 1 unless `unbiased` is false. A bool in place of `dim` is `unbiased`.
     * @param list<int>|int|bool|null $dim
     */
    public function var(array|int|bool|null $dim = null, bool|null $unbiased = null, bool $keepdim = false, float|null $correction = null): \Talario\Tensor {}
    /**
     * The square root of `var`. Where it is 0, so is its gradient.
     * @param list<int>|int|bool|null $dim
     */
    public function std(array|int|bool|null $dim = null, bool|null $unbiased = null, bool $keepdim = false, float|null $correction = null): \Talario\Tensor {}
    /**
     * The vector norm of order `p` over some dimensions, or over all. Order 0 counts what is not zero.
     * @param list<int>|int|null $dim
     */
    public function norm(float $p = 2.0, array|int|null $dim = null, bool $keepdim = false): \Talario\Tensor {}
    /**
     * How many elements are not zero, over some dimensions or over all.
     * @param list<int>|int|null $dim
     */
    public function countNonzero(array|int|null $dim = null): \Talario\Tensor {}
    /**
     * `amin` and `amax`, along a dimension or over all.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public function aminmax(int|null $dim = null, bool $keepdim = false): array {}
    /**
     * `var` and `mean`.
     * @param list<int>|int|bool|null $dim
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function varMean(\Talario\Tensor $input, array|int|bool|null $dim = null, bool|null $unbiased = null, bool $keepdim = false, float|null $correction = null): array {}
    /**
     * `std` and `mean`.
     * @param list<int>|int|bool|null $dim
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function stdMean(\Talario\Tensor $input, array|int|bool|null $dim = null, bool|null $unbiased = null, bool $keepdim = false, float|null $correction = null): array {}
    /**
     * How many elements fall in each of `bins` equal parts of the range from `min` to `max`. If those are equal, the range is that of the elements.
     */
    public function histc(int $bins = 100, float $min = 0.0, float $max = 0.0): \Talario\Tensor {}
    /**
     * The tangent of each element, in radians.
     */
    public function tan(): \Talario\Tensor {}
    /**
     * `tan`, written back to this tensor.
     */
    public function tan_(): \Talario\Tensor {}
    /**
     * The arcsine of each element.
     */
    public function asin(): \Talario\Tensor {}
    /**
     * `asin`, written back to this tensor.
     */
    public function asin_(): \Talario\Tensor {}
    /**
     * The arccosine of each element.
     */
    public function acos(): \Talario\Tensor {}
    /**
     * `acos`, written back to this tensor.
     */
    public function acos_(): \Talario\Tensor {}
    /**
     * The arctangent of each element.
     */
    public function atan(): \Talario\Tensor {}
    /**
     * `atan`, written back to this tensor.
     */
    public function atan_(): \Talario\Tensor {}
    /**
     * The angle of each point whose y is in this tensor and whose x is in `other`, from -pi to pi.
     */
    public function atan2(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `atan2`, written back to this tensor.
     */
    public function atan2_(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `sqrt(self² + other²)`, without overflow.
     */
    public function hypot(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `hypot`, written back to this tensor.
     */
    public function hypot_(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * The hyperbolic sine of each element.
     */
    public function sinh(): \Talario\Tensor {}
    /**
     * `sinh`, written back to this tensor.
     */
    public function sinh_(): \Talario\Tensor {}
    /**
     * The hyperbolic cosine of each element.
     */
    public function cosh(): \Talario\Tensor {}
    /**
     * `cosh`, written back to this tensor.
     */
    public function cosh_(): \Talario\Tensor {}
    /**
     * The inverse hyperbolic sine of each element.
     */
    public function asinh(): \Talario\Tensor {}
    /**
     * `asinh`, written back to this tensor.
     */
    public function asinh_(): \Talario\Tensor {}
    /**
     * The inverse hyperbolic cosine of each element.
     */
    public function acosh(): \Talario\Tensor {}
    /**
     * `acosh`, written back to this tensor.
     */
    public function acosh_(): \Talario\Tensor {}
    /**
     * The inverse hyperbolic tangent of each element.
     */
    public function atanh(): \Talario\Tensor {}
    /**
     * `atanh`, written back to this tensor.
     */
    public function atanh_(): \Talario\Tensor {}
    /**
     * The same elements under another shape, in which one size may be -1. It copies only if it has to.
     * @param list<int>|int $shape
     */
    public function reshape(array|int $shape): \Talario\Tensor {}
    /**
     * Like `reshape`, but it fails where that would copy.
     * @param list<int>|int $size
     */
    public function view(array|int $size): \Talario\Tensor {}
    /**
     * Merges the dimensions from `startDim` to `endDim` into one.
     */
    public function flatten(int $startDim = 0, int $endDim = -1): \Talario\Tensor {}
    /**
     * Splits a dimension into several, of which one size may be -1.
     * @param list<int>|int $sizes
     */
    public function unflatten(int $dim, array|int $sizes): \Talario\Tensor {}
    /**
     * Removes the dimensions of size 1, or those of them that are listed.
     * @param list<int>|int|null $dim
     */
    public function squeeze(array|int|null $dim = null): \Talario\Tensor {}
    /**
     * Inserts a dimension of size 1.
     */
    public function unsqueeze(int $dim): \Talario\Tensor {}
    /**
     * Swaps two dimensions.
     */
    public function transpose(int $dim0, int $dim1): \Talario\Tensor {}
    /**
     * The transpose of a matrix. A vector or a number is unchanged.
     */
    public function t(): \Talario\Tensor {}
    /**
     * Takes the dimensions in the order given.
     * @param list<int>|int $dims
     */
    public function permute(array|int $dims): \Talario\Tensor {}
    /**
     * Moves some dimensions to new places. The others keep their order.
     * @param list<int>|int $source
     * @param list<int>|int $destination
     */
    public function movedim(array|int $source, array|int $destination): \Talario\Tensor {}
    /**
     * `expand` to the shape of `other`.
     */
    public function expandAs(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `view` with the shape of `other`.
     */
    public function viewAs(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * `reshape` to the shape of `other`.
     */
    public function reshapeAs(\Talario\Tensor $other): \Talario\Tensor {}
    /**
     * Stretches dimensions of size 1, and adds leading ones. A size of -1 keeps the dimension as it is.
     * @param list<int>|int $size
     */
    public function expand(array|int $size): \Talario\Tensor {}
    /**
     * A tensor of a number or of nested lists: float32, int64 or bool by default.
     * @param array<mixed>|int|float|bool $data
     */
    public static function from(array|int|float|bool $data, \Talario\DType|null $dtype = null, string|null $device = null, bool $requiresGrad = false): \Talario\Tensor {}
    /**
     * A tensor of row-major, little-endian elements.
     * @param list<int> $shape
     */
    public static function fromBytes(string $bytes, array $shape, \Talario\DType $dtype, string|null $device = null): \Talario\Tensor {}
    /**
     * The elements, row-major and little-endian.
     */
    public function toBytes(): string {}
    /**
     * Nested lists, or a number if there are no dimensions.
     * @return list<mixed>|int|float|bool
     */
    public function toArray(): array|int|float|bool {}
    /**
     * PyTorch's name for toArray().
     * @return list<mixed>|int|float|bool
     */
    public function tolist(): array|int|float|bool {}
    /**
     * This tensor on the CPU.
     */
    public function cpu(): \Talario\Tensor {}
    /**
     * The only element.
     */
    public function item(): int|float|bool {}
    /**
     * This tensor with another dtype, on another device, or both.
     */
    public function to(\Talario\DType|string|null $device = null, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The size of each dimension.
     * @return list<int>
     */
    public function shape(): array {}
    /**
     * The size of one dimension, or the shape.
     * @return ($dim is null ? list<int> : int)
     */
    public function size(int|null $dim = null): array|int {}
    /**
     * The number of dimensions.
     */
    public function dim(): int {}
    /**
     * The number of elements.
     */
    public function numel(): int {}
    /**
     * The type of the elements.
     */
    public function dtype(): \Talario\DType {}
    /**
     * Where the tensor lives: 'cpu' or 'vulkan:N'.
     */
    public function device(): string {}
    /**
     * Whether the elements lie in row-major order with no gaps.
     */
    public function isContiguous(): bool {}
    /**
     * Whether the dtype is a floating-point one.
     */
    public function isFloatingPoint(): bool {}
    /**
     * Whether backward() computes a gradient through it.
     */
    public function requiresGrad(): bool {}
    /**
     * Whether it is not the result of a recorded op. Others keep a gradient only after retainGrad().
     */
    public function isLeaf(): bool {}
    /**
     * A tensor that shares the elements and is not on the tape.
     */
    public function detach(): \Talario\Tensor {}
    /**
     * The gradient collected in this tensor. Of a sparse one it is a dense copy, which takes its place if written to.
     */
    public function grad(): \Talario\Tensor|null {}
    /**
     * Forgets the collected gradient.
     */
    public function zeroGrad(): void {}
    /**
     * Makes a leaf collect its gradient, or stop doing so.
     */
    public function requiresGrad_(bool $requiresGrad = true): \Talario\Tensor {}
    /**
     * Adds this tensor's gradient to each leaf that it was computed from. With createGraph, those can be differentiated.
     */
    public function backward(\Talario\Tensor|null $gradient = null, bool $retainGraph = false, bool $createGraph = false): void {}
    /**
     * Makes a computed tensor keep its gradient, as a leaf does.
     */
    public function retainGrad(): void {}
    /**
     * Whether retainGrad() has made it keep its gradient.
     */
    public function retainsGrad(): bool {}
    /**
     * Has each backward pass call a function with the gradient. A tensor that it returns takes its place.
     * @param callable(\Talario\Tensor): mixed $hook
     * @return \Talario\Autograd\RemovableHandle
     */
    public function registerHook(callable $hook): mixed {}
    /**
     * The size of the first dimension.
     */
    public function count(): int {}
    /**
     * Each row in turn, as a view.
     * @return \Iterator<int, \Talario\Tensor>
     */
    public function getIterator(): \Iterator {}
    /**
     * What toArray() returns.
     */
    public function jsonSerialize(): mixed {}
    /**
     * The elements, abridged past a thousand.
     */
    public function __toString(): string {}
    /**
     * What var_dump() shows.
     * @return array<string, mixed>
     */
    public function __debugInfo(): array {}
    /**
     * The elements, without the device or the tape.
     * @return array<string, mixed>
     */
    public function __serialize(): array {}
    /**
     * Restores a leaf on the default device.
     * @param array<string, mixed> $data
     */
    public function __unserialize(array $data): void {}
    /**
     * Whether there is a row at this index.
     */
    public function offsetExists(mixed $offset): bool {}
    /**
     * What an index, slices such as '1:, ::2', a mask, a tensor of indices or a list of these picks.
     */
    public function offsetGet(mixed $offset): \Talario\Tensor {}
    /**
     * Overwrites the picked elements with a tensor, a number or a list.
     */
    public function offsetSet(mixed $offset, mixed $value): void {}
    /**
     * Always throws.
     */
    public function offsetUnset(mixed $offset): void {}
}
}

namespace Talario\Internal {
/**
 * @internal
 * @implements \Iterator<int, \Talario\Tensor>
 */
final class Rows implements \Iterator
{
    /**
     * 
     */
    public function current(): \Talario\Tensor {}
    /**
     * 
     */
    public function key(): int {}
    /**
     * 
     */
    public function next(): void {}
    /**
     * 
     */
    public function rewind(): void {}
    /**
     * 
     */
    public function valid(): bool {}
}
}

namespace Talario\NN {
/**
 * The functions of torch.nn.functional.
 */
final class Functional
{
    /**
     * `1 / (1 + exp(-self))`.
     */
    public static function sigmoid(\Talario\Tensor $input): \Talario\Tensor {}
    /**
     * The hyperbolic tangent of each element.
     */
    public static function tanh(\Talario\Tensor $input): \Talario\Tensor {}
    /**
     * `max(input, 0)`.
     */
    public static function relu(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * Each element clamped to a range.
     */
    public static function hardtanh(\Talario\Tensor $input, int|float|bool $minVal = -1.0, int|float|bool $maxVal = 1.0, bool $inplace = false): \Talario\Tensor {}
    /**
     * Each element clamped to the range from 0 to 6.
     */
    public static function relu6(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * Each element, times `negativeSlope` if it is negative.
     */
    public static function leakyRelu(\Talario\Tensor $input, float $negativeSlope = 0.01, bool $inplace = false): \Talario\Tensor {}
    /**
     * A leaky ReLU whose slope is learned: one for all elements, or one for each channel.
     */
    public static function prelu(\Talario\Tensor $input, \Talario\Tensor $weight): \Talario\Tensor {}
    /**
     * Each element if it is positive, and otherwise `alpha * (exp(input) - 1)`.
     */
    public static function elu(\Talario\Tensor $input, float $alpha = 1.0, bool $inplace = false): \Talario\Tensor {}
    /**
     * ELU with the constants that make a network normalise itself.
     */
    public static function selu(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * Each element times the probability that a standard normal variable is below it.
     */
    public static function gelu(\Talario\Tensor $input, string $approximate = 'none'): \Talario\Tensor {}
    /**
     * `input * sigmoid(input)`.
     */
    public static function silu(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * `input * tanh(softplus(input))`.
     */
    public static function mish(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * A straight line from 0 at -3 to 1 at 3, and flat outside.
     */
    public static function hardsigmoid(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * `input * hardsigmoid(input)`.
     */
    public static function hardswish(\Talario\Tensor $input, bool $inplace = false): \Talario\Tensor {}
    /**
     * `log(sigmoid(input))`, without underflow.
     */
    public static function logsigmoid(\Talario\Tensor $input): \Talario\Tensor {}
    /**
     * `log(1 + exp(beta * input)) / beta`, or the input itself where `beta * input` is above `threshold`.
     */
    public static function softplus(\Talario\Tensor $input, float $beta = 1.0, float $threshold = 20.0): \Talario\Tensor {}
    /**
     * The first half of a dimension, times the sigmoid of the second.
     */
    public static function glu(\Talario\Tensor $input, int $dim = -1): \Talario\Tensor {}
    /**
     * The means of `outputSize` windows that cover the last dimension.
     * @param list<int|float|null>|int|float $outputSize
     */
    public static function adaptiveAvgPool1d(\Talario\Tensor $input, array|int|float $outputSize): \Talario\Tensor {}
    /**
     * The means of a grid of windows that covers each image. A size of null keeps that side as it is.
     * @param list<int|float|null>|int|float $outputSize
     */
    public static function adaptiveAvgPool2d(\Talario\Tensor $input, array|int|float $outputSize): \Talario\Tensor {}
    /**
     * The means of a grid of windows that covers each volume. A size of null keeps that side as it is.
     * @param list<int|float|null>|int|float $outputSize
     */
    public static function adaptiveAvgPool3d(\Talario\Tensor $input, array|int|float $outputSize): \Talario\Tensor {}
    /**
     * The largest elements of `outputSize` windows that cover the last dimension, with their indices if asked for.
     * @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     * @param list<int|float|null>|int|float $outputSize
     */
    public static function adaptiveMaxPool1d(\Talario\Tensor $input, array|int|float $outputSize, bool $returnIndices = false): \Talario\Tensor|array {}
    /**
     * The largest elements of a grid of windows that covers each image, with their positions in it if asked for.
     * @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     * @param list<int|float|null>|int|float $outputSize
     */
    public static function adaptiveMaxPool2d(\Talario\Tensor $input, array|int|float $outputSize, bool $returnIndices = false): \Talario\Tensor|array {}
    /**
     * For each query of [.., queries, features], the values weighted by the softmax of its products with the keys. A bool mask is true where a query may attend, and a float one is added to the products. With `enableGqa`, several heads of queries share one of keys and values.
     */
    public static function scaledDotProductAttention(\Talario\Tensor $query, \Talario\Tensor $key, \Talario\Tensor $value, \Talario\Tensor|null $attnMask = null, float $dropoutP = 0.0, bool $isCausal = false, float|null $scale = null, bool $enableGqa = false): \Talario\Tensor {}
    /**
     * One vector for each bag of indices into `weight`. The bags are the rows of a matrix, or the runs of a list that start at `offsets`. `paddingIdx` is left out of them, and an empty bag gives zeros.
     */
    public static function embeddingBag(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $offsets = null, float|null $maxNorm = null, float $normType = 2.0, bool $scaleGradByFreq = false, string $mode = 'mean', bool $sparse = false, \Talario\Tensor|null $perSampleWeights = null, bool $includeLastOffset = false, int|null $paddingIdx = null): \Talario\Tensor {}
    /**
     * The negative log likelihood of class labels, from log probabilities of shape [batch, classes, ..] or [classes].
     */
    public static function nllLoss(\Talario\Tensor $input, \Talario\Tensor $target, \Talario\Tensor|null $weight = null, bool|null $sizeAverage = null, int $ignoreIndex = -100, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * Softmax cross-entropy, from logits of shape [batch, classes, ..] or [classes]. The target holds int64 class labels, or class probabilities in the shape of the input.
     */
    public static function crossEntropy(\Talario\Tensor $input, \Talario\Tensor $target, \Talario\Tensor|null $weight = null, bool|null $sizeAverage = null, int $ignoreIndex = -100, bool|null $reduce = null, string $reduction = 'mean', float $labelSmoothing = 0.0): \Talario\Tensor {}
    /**
     * Slides filters of shape [outChannels, inChannels / groups, length] over sequences of shape [batch, inChannels, length], or over one sequence.
     * @param list<int>|int $stride
     * @param list<int>|string|int $padding
     * @param list<int>|int $dilation
     */
    public static function conv1d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|string|int $padding = 0, array|int $dilation = 1, int $groups = 1): \Talario\Tensor {}
    /**
     * Slides filters of shape [outChannels, inChannels / groups, height, width] over images of shape [batch, inChannels, height, width], or over one image.
     * @param list<int>|int $stride
     * @param list<int>|string|int $padding
     * @param list<int>|int $dilation
     */
    public static function conv2d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|string|int $padding = 0, array|int $dilation = 1, int $groups = 1): \Talario\Tensor {}
    /**
     * `convTranspose2d` for sequences of shape [batch, inChannels, length], or one sequence.
     * @param list<int>|int $stride
     * @param list<int>|int $padding
     * @param list<int>|int $outputPadding
     * @param list<int>|int $dilation
     */
    public static function convTranspose1d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|int $padding = 0, array|int $outputPadding = 0, int $groups = 1, array|int $dilation = 1): \Talario\Tensor {}
    /**
     * The adjoint of `conv2d`, which enlarges images by `stride`. The weight has shape [inChannels, outChannels / groups, height, width]. `padding` crops both sides, and `outputPadding` extends one.
     * @param list<int>|int $stride
     * @param list<int>|int $padding
     * @param list<int>|int $outputPadding
     * @param list<int>|int $dilation
     */
    public static function convTranspose2d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|int $padding = 0, array|int $outputPadding = 0, int $groups = 1, array|int $dilation = 1): \Talario\Tensor {}
    /**
     * The norm of order `p` of `x1 - x2 + eps` along the last dimension.
     */
    public static function pairwiseDistance(\Talario\Tensor $x1, \Talario\Tensor $x2, float $p = 2.0, float $eps = 1e-6, bool $keepdim = false): \Talario\Tensor {}
    /**
     * By how much `positive` fails to be nearer to `anchor` than `negative` is, by `margin`. With `swap`, the negative's distance is from the nearer of the other two.
     */
    public static function tripletMarginLoss(\Talario\Tensor $anchor, \Talario\Tensor $positive, \Talario\Tensor $negative, float $margin = 1.0, float $p = 2.0, float $eps = 1e-6, bool $swap = false, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * By how much `input1` fails to be `margin` above `input2` where the target is 1, or below it where that is -1.
     */
    public static function marginRankingLoss(\Talario\Tensor $input1, \Talario\Tensor $input2, \Talario\Tensor $target, float $margin = 0.0, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * One less the cosine of two vectors where the target is 1, and its excess over `margin` where that is -1.
     */
    public static function cosineEmbeddingLoss(\Talario\Tensor $input1, \Talario\Tensor $input2, \Talario\Tensor $target, float $margin = 0.0, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * The rows of `weight` at int64 indices of any shape. The row `paddingIdx` gets no gradient. With `maxNorm`, rows that are looked up and are longer are first scaled down in place. With `sparse` and without `scaleGradByFreq`, a float32 weight's gradient holds only the rows that are looked up.
     */
    public static function embedding(\Talario\Tensor $input, \Talario\Tensor $weight, int|null $paddingIdx = null, float|null $maxNorm = null, float $normType = 2.0, bool $scaleGradByFreq = false, bool $sparse = false): \Talario\Tensor {}
    /**
     * An int64 vector for each class number, which is 1 there and 0 elsewhere. Without `numClasses`, it waits for the device to find the largest.
     */
    public static function oneHot(\Talario\Tensor $tensor, int $numClasses = -1): \Talario\Tensor {}
    /**
     * Interpolates [batch, channels, height, width] at the points of a grid of shape [batch, rows, columns, 2]. Each is an x and a y, from -1 to 1 across the input. A volume takes a grid with one more dimension, and a z.
     */
    public static function gridSample(\Talario\Tensor $input, \Talario\Tensor $grid, string $mode = 'bilinear', string $paddingMode = 'zeros', bool|null $alignCorners = null): \Talario\Tensor {}
    /**
     * Adds margins. `pad` has their sizes before and after the last dimension, then the one before it, and so on. A negative size crops.
     * @param list<int>|int $pad
     */
    public static function pad(\Talario\Tensor $input, array|int $pad, string $mode = 'constant', int|float|bool|null $value = null): \Talario\Tensor {}
    /**
     * For counts from Poisson distributions whose rates are `exp(input)`, or without `logInput`, `input + eps`. `full` adds Stirling's approximation of `log(target!)`.
     */
    public static function poissonNllLoss(\Talario\Tensor $input, \Talario\Tensor $target, bool $logInput = true, bool $full = false, bool|null $sizeAverage = null, float $eps = 1e-8, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * For targets from normal distributions with means `input` and variances `var`, which count as at least `eps`. `var` is a number, or broadcasts to the input, or lacks its last dimension. `full` adds the constant term.
     */
    public static function gaussianNllLoss(\Talario\Tensor $input, \Talario\Tensor $target, \Talario\Tensor|int|float|bool $var, bool $full = false, float $eps = 1e-6, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * Normalises each channel of each sample of [batch, channels, ..], then scales and shifts it. Running statistics move by `momentum` towards the mean of the samples' own. Without `useInputStats`, it uses those instead.
     */
    public static function instanceNorm(\Talario\Tensor $input, \Talario\Tensor|null $runningMean = null, \Talario\Tensor|null $runningVar = null, \Talario\Tensor|null $weight = null, \Talario\Tensor|null $bias = null, bool $useInputStats = true, float $momentum = 0.1, float $eps = 1e-5): \Talario\Tensor {}
    /**
     * Divides [batch, channels, ..] by `(k + alpha * mean)^beta`, where the mean is of the squares in `size` neighbouring channels.
     */
    public static function localResponseNorm(\Talario\Tensor $input, int $size, float $alpha = 0.0001, float $beta = 0.75, float $k = 1.0): \Talario\Tensor {}
    /**
     * The squared difference between `input` and `target`, which are broadcast.
     */
    public static function mseLoss(\Talario\Tensor $input, \Talario\Tensor $target, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean', \Talario\Tensor|null $weight = null): \Talario\Tensor {}
    /**
     * The distance between `input` and `target`, which are broadcast.
     */
    public static function l1Loss(\Talario\Tensor $input, \Talario\Tensor $target, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean', \Talario\Tensor|null $weight = null): \Talario\Tensor {}
    /**
     * `l1Loss`, rounded off to a parabola where the distance is below `beta`.
     */
    public static function smoothL1Loss(\Talario\Tensor $input, \Talario\Tensor $target, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean', float $beta = 1.0): \Talario\Tensor {}
    /**
     * Half the squared difference where the distance is below `delta`, and a straight line from there on.
     */
    public static function huberLoss(\Talario\Tensor $input, \Talario\Tensor $target, string $reduction = 'mean', float $delta = 1.0, \Talario\Tensor|null $weight = null): \Talario\Tensor {}
    /**
     * The cross-entropy of probabilities. Each logarithm is at least -100, so the loss stays finite.
     */
    public static function binaryCrossEntropy(\Talario\Tensor $input, \Talario\Tensor $target, \Talario\Tensor|null $weight = null, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean'): \Talario\Tensor {}
    /**
     * `binaryCrossEntropy` of `sigmoid(input)`, without its overflow. `posWeight` scales the loss of positive targets.
     */
    public static function binaryCrossEntropyWithLogits(\Talario\Tensor $input, \Talario\Tensor $target, \Talario\Tensor|null $weight = null, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean', \Talario\Tensor|null $posWeight = null): \Talario\Tensor {}
    /**
     * The Kullback-Leibler divergence of `target` from log probabilities. Only 'batchmean' is the mean divergence.
     */
    public static function klDiv(\Talario\Tensor $input, \Talario\Tensor $target, bool|null $sizeAverage = null, bool|null $reduce = null, string $reduction = 'mean', bool $logTarget = false): \Talario\Tensor {}
    /**
     * `input` times the transpose of `weight`, plus `bias`. A weight that needs no gradient may be 16-bit.
     */
    public static function linear(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null): \Talario\Tensor {}
    /**
     * Gives the last dimensions, of shape `normalizedShape`, a mean of 0 and a variance of 1, then scales and shifts them.
     * @param list<int>|int $normalizedShape
     */
    public static function layerNorm(\Talario\Tensor $input, array|int $normalizedShape, \Talario\Tensor|null $weight = null, \Talario\Tensor|null $bias = null, float $eps = 1e-5): \Talario\Tensor {}
    /**
     * Divides the last dimensions, of shape `normalizedShape`, by their root mean square, then scales them. `eps` is float32's epsilon by default.
     * @param list<int>|int $normalizedShape
     */
    public static function rmsNorm(\Talario\Tensor $input, array|int $normalizedShape, \Talario\Tensor|null $weight = null, float|null $eps = null): \Talario\Tensor {}
    /**
     * Normalises each group of channels of each sample of [batch, channels, ..], then scales and shifts each channel.
     */
    public static function groupNorm(\Talario\Tensor $input, int $numGroups, \Talario\Tensor|null $weight = null, \Talario\Tensor|null $bias = null, float $eps = 1e-5): \Talario\Tensor {}
    /**
     * Normalises each channel of [batch, channels, ..], then scales and shifts it. In training it uses the batch's statistics, and moves the running ones towards them by `momentum`. Otherwise it uses the running ones.
     */
    public static function batchNorm(\Talario\Tensor $input, \Talario\Tensor|null $runningMean, \Talario\Tensor|null $runningVar, \Talario\Tensor|null $weight = null, \Talario\Tensor|null $bias = null, bool $training = false, float $momentum = 0.1, float $eps = 1e-5): \Talario\Tensor {}
    /**
     * The patches that `conv2d` would read from [batch, channels, height, width] or from one image, as [batch, channels * taps, patches].
     * @param list<int>|int $kernelSize
     * @param list<int>|int $dilation
     * @param list<int>|int $padding
     * @param list<int>|int $stride
     */
    public static function unfold(\Talario\Tensor $input, array|int $kernelSize, array|int $dilation = 1, array|int $padding = 0, array|int $stride = 1): \Talario\Tensor {}
    /**
     * Turns [.., channels * r², height, width] into [.., channels, height * r, width * r].
     */
    public static function pixelShuffle(\Talario\Tensor $input, int $upscaleFactor): \Talario\Tensor {}
    /**
     * The opposite of `pixelShuffle`.
     */
    public static function pixelUnshuffle(\Talario\Tensor $input, int $downscaleFactor): \Talario\Tensor {}
    /**
     * The largest element of each window, with its index if asked for. The stride is the window's size by default.
     * @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     * @param list<int>|int $dilation
     */
    public static function maxPool1d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, array|int $dilation = 1, bool $ceilMode = false, bool $returnIndices = false): \Talario\Tensor|array {}
    /**
     * The largest element of each window, with its row-major position in its image if asked for. The stride is the window's size by default.
     * @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     * @param list<int>|int $dilation
     */
    public static function maxPool2d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, array|int $dilation = 1, bool $ceilMode = false, bool $returnIndices = false): \Talario\Tensor|array {}
    /**
     * The mean of each window. The stride is the window's size by default.
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     */
    public static function avgPool1d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, bool $ceilMode = false, bool $countIncludePad = true): \Talario\Tensor {}
    /**
     * The mean of each window. The stride is the window's size by default.
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     */
    public static function avgPool2d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, bool $ceilMode = false, bool $countIncludePad = true, int|null $divisorOverride = null): \Talario\Tensor {}
    /**
     * Resizes [batch, channels, ..] to a size or by a factor. With `alignCorners`, the centres of the corner pixels stay where they are, and otherwise their outer corners do.
     * @param list<int|float|null>|int|float|null $size
     * @param list<int|float|null>|int|float|null $scaleFactor
     */
    public static function interpolate(\Talario\Tensor $input, array|int|float|null $size = null, array|int|float|null $scaleFactor = null, string $mode = 'nearest', bool|null $alignCorners = null, bool|null $recomputeScaleFactor = null, bool $antialias = false): \Talario\Tensor {}
    /**
     * In training, zeroes each element with probability `p`, and scales the others to keep the mean.
     */
    public static function dropout(\Talario\Tensor $input, float $p = 0.5, bool $training = true, bool $inplace = false): \Talario\Tensor {}
    /**
     * The same for whole channels of [batch, channels, height, width].
     */
    public static function dropout2d(\Talario\Tensor $input, float $p = 0.5, bool $training = true, bool $inplace = false): \Talario\Tensor {}
    /**
     * Each element if it is positive, and otherwise `alpha * (exp(input / alpha) - 1)`.
     */
    public static function celu(\Talario\Tensor $input, float $alpha = 1.0, bool $inplace = false): \Talario\Tensor {}
    /**
     * `input / (1 + |input|)`.
     */
    public static function softsign(\Talario\Tensor $input): \Talario\Tensor {}
    /**
     * Each element, or 0 if its magnitude is at most `lambd`.
     */
    public static function hardshrink(\Talario\Tensor $input, float $lambd = 0.5): \Talario\Tensor {}
    /**
     * Each element moved towards 0 by up to `lambd`.
     */
    public static function softshrink(\Talario\Tensor $input, float $lambd = 0.5): \Talario\Tensor {}
    /**
     * Exponentials that sum to 1 along `dim`.
     */
    public static function softmax(\Talario\Tensor $input, int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The logarithm of `softmax`, without its overflow or underflow.
     */
    public static function logSoftmax(\Talario\Tensor $input, int $dim, \Talario\DType|null $dtype = null): \Talario\Tensor {}
    /**
     * The input divided by its norm along `dim`, or by `eps` if that is larger.
     * @param list<int>|int $dim
     */
    public static function normalize(\Talario\Tensor $input, float $p = 2.0, array|int $dim = 1, float $eps = 1e-12): \Talario\Tensor {}
    /**
     * The cosine of the angle between vectors that lie along `dim`. A length below `eps` counts as `eps`.
     */
    public static function cosineSimilarity(\Talario\Tensor $x1, \Talario\Tensor $x2, int $dim = 1, float $eps = 1e-8): \Talario\Tensor {}
    /**
     * Slides filters of shape [outChannels, inChannels / groups, depth, height, width] over volumes of shape [batch, inChannels, depth, height, width], or over one volume.
     * @param list<int>|int $stride
     * @param list<int>|string|int $padding
     * @param list<int>|int $dilation
     */
    public static function conv3d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|string|int $padding = 0, array|int $dilation = 1, int $groups = 1): \Talario\Tensor {}
    /**
     * The adjoint of `conv3d`, which enlarges volumes by `stride`. The weight has shape [inChannels, outChannels / groups, depth, height, width]. `padding` crops both sides, and `outputPadding` extends one.
     * @param list<int>|int $stride
     * @param list<int>|int $padding
     * @param list<int>|int $outputPadding
     * @param list<int>|int $dilation
     */
    public static function convTranspose3d(\Talario\Tensor $input, \Talario\Tensor $weight, \Talario\Tensor|null $bias = null, array|int $stride = 1, array|int $padding = 0, array|int $outputPadding = 0, int $groups = 1, array|int $dilation = 1): \Talario\Tensor {}
    /**
     * The largest element of each window, with its row-major position in its volume if asked for. The stride is the window's size by default.
     * @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     * @param list<int>|int $dilation
     */
    public static function maxPool3d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, array|int $dilation = 1, bool $ceilMode = false, bool $returnIndices = false): \Talario\Tensor|array {}
    /**
     * The mean of each window. The stride is the window's size by default.
     * @param list<int>|int $kernelSize
     * @param list<int>|int|null $stride
     * @param list<int>|int $padding
     */
    public static function avgPool3d(\Talario\Tensor $input, array|int $kernelSize, array|int|null $stride = null, array|int $padding = 0, bool $ceilMode = false, bool $countIncludePad = true, int|null $divisorOverride = null): \Talario\Tensor {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Progress
{
    /**
     * Draws or updates the bar.
     */
    public static function show(string $title, int $done, int $total, string $message): void {}
    /**
     * Removes the bar.
     */
    public static function clear(): void {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Handle
{
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Tables
{
    /**
     * Reads a table.
     * @param array<array-key, string> $types
     * @param array<array-key, float|int|string> $missing
     */
    public static function read(string $path, array $types, string|null $decimal = null, string|null $dateFormat = null, array $missing = [], int|null $yearsFrom = null, string|null $label = null, string|null $delimiter = null, string|null $encoding = null, bool|null $header = null, string|int|null $sheet = null): \Talario\Internal\Handle {}
    /**
     * The same, with text for each column that is not in `types`.
     * @param array<array-key, string> $types
     * @param array<array-key, float|int|string> $missing
     */
    public static function readText(string $path, array $types, string|null $decimal = null, string|null $dateFormat = null, array $missing = [], int|null $yearsFrom = null, string|null $label = null, string|null $delimiter = null, string|null $encoding = null, bool|null $header = null, string|int|null $sheet = null): \Talario\Internal\Handle {}
    /**
     * A table, or the names, samples, labels and provenance of an all-numeric one.
     * @param array<array-key, string> $types
     * @param array<array-key, float|int|string> $missing
     * @return \Talario\Internal\Handle|array{list<string>, \Talario\Tensor, ?\Talario\Tensor, \Talario\Internal\Handle}
     */
    public static function readNumbers(string $path, array $types, string|null $decimal = null, string|null $dateFormat = null, array $missing = [], int|null $yearsFrom = null, string|null $label = null, string|null $delimiter = null, string|null $encoding = null, bool|null $header = null, string|int|null $sheet = null): \Talario\Internal\Handle|array {}
    /**
     * Replaces a file by a table, as CSV or Parquet.
     */
    public static function write(string $path, \Talario\Internal\Handle $frame): void {}
    /**
     * Reads an NPY file onto the default device.
     */
    public static function readNpy(string $path): \Talario\Tensor {}
    /**
     * Starts a table that is given row by row.
     * @param array<array-key, string> $types
     * @param array<array-key, float|int|string> $missing
     */
    public static function begin(array $types, string|null $decimal = null, string|null $dateFormat = null, array $missing = [], int|null $yearsFrom = null, string|null $label = null): \Talario\Internal\Handle {}
    /**
     * Adds a row. If it has an object, this returns false, or throws with `refuseObjects`.
     * @param array<array-key, mixed> $row
     */
    public static function addRow(\Talario\Internal\Handle $builder, array $row, int $number, bool $refuseObjects): bool {}
    /**
     * The table of those rows, with the types of more columns.
     * @param array<array-key, string> $types
     */
    public static function finish(\Talario\Internal\Handle $builder, array $types = []): \Talario\Internal\Handle {}
    /**
     * The keys that those rows have.
     * @return list<string>
     */
    public static function keys(\Talario\Internal\Handle $builder): array {}
    /**
     * A table of a matrix. With `classes`, its numbers become their names.
     * @param array<array-key, int|string> $names
     * @param array<array-key, int|string>|null $classes
     */
    public static function fromMatrix(\Talario\Tensor $matrix, array $names, array|null $classes = null, \Talario\Internal\Handle|null $provenance = null): \Talario\Internal\Handle {}
    /**
     * With another's columns, in place of those of the same names.
     */
    public static function join(\Talario\Internal\Handle $frame, \Talario\Internal\Handle $other): \Talario\Internal\Handle {}
    /**
     * With another's columns in the place of this one.
     */
    public static function splice(\Talario\Internal\Handle $frame, string $column, \Talario\Internal\Handle $other): \Talario\Internal\Handle {}
    /**
     * Each cell.
     * @return list<null|bool|int|float|string>
     */
    public static function cells(\Talario\Internal\Handle $frame, string $column): array {}
    /**
     * Each row, keyed by column.
     * @return list<array<array-key, null|bool|int|float|string>>
     */
    public static function rows(\Talario\Internal\Handle $frame): array {}
    /**
     * All cells as a float32 matrix.
     */
    public static function samples(\Talario\Internal\Handle $frame): \Talario\Tensor {}
    /**
     * The same as compressed sparse rows: offsets, columns and values.
     * @return array{\Talario\Tensor, \Talario\Tensor, \Talario\Tensor}
     */
    public static function sparse(\Talario\Internal\Handle $frame): array {}
    /**
     * A column of numbers as labels.
     */
    public static function labels(\Talario\Internal\Handle $frame, string $column): \Talario\Tensor {}
    /**
     * The values that a text column may have.
     * @return ?list<string>
     */
    public static function categories(\Talario\Internal\Handle $frame, string $column): array|null {}
    /**
     * Whether they were given as a list of classes.
     */
    public static function hasDeclaredCategories(\Talario\Internal\Handle $frame, string $column): bool {}
    /**
     * The position of each text among the known ones.
     * @param array<array-key, int|string> $texts
     * @param array<array-key, int|string> $known
     * @return list<?int>
     */
    public static function match(array $texts, array $known): array {}
    /**
     * Each text trimmed and in NFC, and then folded.
     * @param array<array-key, int|string> $texts
     * @return list<array{string, string}>
     */
    public static function normalForms(array $texts): array {}
    /**
     * Throws unless these are types and formats.
     * @param array<array-key, string> $types
     * @param array<array-key, mixed>|null $formats
     */
    public static function checkSchema(array $types, array|null $formats = null): void {}
    /**
     * With these columns read as a model reads them, or null if nothing changes.
     * @param array<array-key, string> $types
     * @param array<array-key, mixed>|null $formats
     */
    public static function conform(\Talario\Internal\Handle $frame, array $types, array|null $formats = null): \Talario\Internal\Handle|null {}
    /**
     * The table of a builder's rows, read as a model's.
     * @param array<array-key, string> $types
     * @param array<array-key, mixed>|null $formats
     */
    public static function conformRows(\Talario\Internal\Handle $builder, array $types, array|null $formats = null): \Talario\Internal\Handle {}
    /**
     * The same for a few plain arrays, or else null.
     * @param array<array-key, mixed> $rows
     * @param array<array-key, string> $types
     * @param array<array-key, mixed>|null $formats
     */
    public static function conformFewRows(array $rows, array $types, array|null $formats = null): \Talario\Internal\Handle|null {}
    /**
     * Whether tensors hold what a model would read.
     * @param array<array-key, string> $own
     * @param array<array-key, string> $types
     * @param array<array-key, mixed>|null $formats
     */
    public static function isConforming(\Talario\Internal\Handle|null $provenance, array $own, array $types, array|null $formats = null): bool {}
    /**
     * The formats of its columns, for its tensors to carry.
     */
    public static function provenance(\Talario\Internal\Handle $frame): \Talario\Internal\Handle {}
    /**
     * The formats of some columns of a table or a provenance.
     * @param array<array-key, int|string> $columns
     * @return array<array-key, mixed>
     */
    public static function formats(\Talario\Internal\Handle $table, array $columns): array {}
    /**
     * Without the text of single cells, or null if it has none.
     */
    public static function withoutSpelling(\Talario\Internal\Handle $provenance): \Talario\Internal\Handle|null {}
    /**
     * The provenance of some rows, or null if it is the same.
     */
    public static function pickProvenance(\Talario\Internal\Handle $provenance, \Talario\Tensor|int $rows, int|null $length = null): \Talario\Internal\Handle|null {}
    /**
     * The provenance of concatenated tensors, with these numbers of rows.
     * @param list<?\Talario\Internal\Handle> $others
     * @param list<int> $counts
     */
    public static function concatProvenance(\Talario\Internal\Handle $provenance, array $others, array $counts): \Talario\Internal\Handle {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Frames
{
    /**
     * The number of rows.
     */
    public static function count(\Talario\Internal\Handle $frame): int {}
    /**
     * The number of features in a row.
     */
    public static function width(\Talario\Internal\Handle $frame): int {}
    /**
     * The first rows as text.
     */
    public static function show(\Talario\Internal\Handle $frame): string {}
    /**
     * The type of each column.
     * @return array<array-key, string>
     */
    public static function schema(\Talario\Internal\Handle $frame): array {}
    /**
     * Only these columns.
     * @param array<array-key, int|string> $columns
     */
    public static function select(\Talario\Internal\Handle $frame, array $columns): \Talario\Internal\Handle {}
    /**
     * All other columns.
     * @param array<array-key, int|string> $columns
     */
    public static function drop(\Talario\Internal\Handle $frame, array $columns): \Talario\Internal\Handle {}
    /**
     * With new names.
     * @param array<array-key, int|string> $names
     */
    public static function rename(\Talario\Internal\Handle $frame, array $names): \Talario\Internal\Handle {}
    /**
     * With new types.
     * @param array<array-key, string> $types
     */
    public static function cast(\Talario\Internal\Handle $frame, array $types, string|null $decimal = null, string|null $dateFormat = null): \Talario\Internal\Handle {}
    /**
     * The rows with a value in each of these columns.
     * @param array<array-key, int|string> $columns
     */
    public static function dropMissing(\Talario\Internal\Handle $frame, array $columns): \Talario\Internal\Handle {}
    /**
     * With a value for the missing cells of each column.
     * @param array<array-key, mixed> $values
     */
    public static function fillMissing(\Talario\Internal\Handle $frame, array $values): \Talario\Internal\Handle {}
    /**
     * The rows that pass a test.
     * @param array<array-key, mixed> $values
     */
    public static function filter(\Talario\Internal\Handle $frame, string $column, string $operator, array $values): \Talario\Internal\Handle {}
    /**
     * In order of some columns.
     * @param array<array-key, int|string> $columns
     * @param list<bool> $descending
     */
    public static function sort(\Talario\Internal\Handle $frame, array $columns, array $descending): \Talario\Internal\Handle {}
    /**
     * With the rows of others.
     * @param list<\Talario\Internal\Handle> $others
     */
    public static function concat(\Talario\Internal\Handle $frame, array $others): \Talario\Internal\Handle {}
    /**
     * Statistics of each column.
     */
    public static function describe(\Talario\Internal\Handle $frame): \Talario\Internal\Handle {}
    /**
     * A view of some rows.
     */
    public static function slice(\Talario\Internal\Handle $frame, int $offset, int $length): \Talario\Internal\Handle {}
    /**
     * The rows at these positions.
     */
    public static function take(\Talario\Internal\Handle $frame, \Talario\Tensor $rows): \Talario\Internal\Handle {}
    /**
     * The positions of two parts: `size` rows and the rest, or outside and within one of `size` folds.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function partition(\Talario\Internal\Handle|int $rows, int|null $seed, int $size, int|null $fold = null): array {}
    /**
     * A row for each key.
     * @param array<array-key, int|string> $keys
     * @param array<array-key, mixed> $aggregates
     */
    public static function agg(\Talario\Internal\Handle $frame, array $keys, array $aggregates): \Talario\Internal\Handle {}
    /**
     * With the matching rows of another.
     * @param array<array-key, int|string> $on
     * @param array<array-key, int|string> $otherOn
     */
    public static function join(\Talario\Internal\Handle $frame, \Talario\Internal\Handle $other, array $on, array $otherOn, string $how, string $suffix): \Talario\Internal\Handle {}
    /**
     * With earlier cells of a column.
     * @param array<array-key, int|string> $orderBy
     * @param array<array-key, int|string> $by
     * @param list<int> $lags
     */
    public static function lag(\Talario\Internal\Handle $frame, string $column, array $orderBy, array $by, string $ties, array $lags): \Talario\Internal\Handle {}
    /**
     * With an aggregate of earlier cells of a column.
     * @param array<array-key, int|string> $orderBy
     * @param array<array-key, int|string> $by
     */
    public static function rolling(\Talario\Internal\Handle $frame, string $column, array $orderBy, array $by, string $ties, int $window, string $aggregate, int $minPeriods): \Talario\Internal\Handle {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Statistics
{
    /**
     * The mean and the standard deviation.
     * @return array{float, float}
     */
    public static function moments(\Talario\Internal\Handle $frame, string $column): array {}
    /**
     * The value at each share.
     * @param list<float> $shares
     * @return list<float>
     */
    public static function quantiles(\Talario\Internal\Handle $frame, string $column, array $shares): array {}
    /**
     * The share of missing cells, and the least and greatest number.
     * @return array{float, float, float}
     */
    public static function extent(\Talario\Internal\Handle $frame, string $column): array {}
    /**
     * The distinct values, in order.
     * @return list<bool|int|float|string>
     */
    public static function distinct(\Talario\Internal\Handle $frame, string $column): array {}
    /**
     * The `first` most frequent categories, and then the rest.
     * @return list<bool|int|float|string>
     */
    public static function categories(\Talario\Internal\Handle $frame, string $column, int $first): array {}
    /**
     * The most frequent category, or the least of those.
     */
    public static function mode(\Talario\Internal\Handle $frame, string $column): string|int|float|bool|null {}
    /**
     * The default fill for missing cells: the mode, if values repeat.
     */
    public static function typical(\Talario\Internal\Handle $frame, string $column): string|int|float|bool|null {}
    /**
     * Fits the column to the others.
     * @return array{coefficients: list<float>, intercept: float, means: list<float>}
     */
    public static function leastSquares(\Talario\Internal\Handle $frame, string $column, float $alpha, bool $fitIntercept, bool|null $isFromFloat32 = null): array {}
    /**
     * A number of axes, or enough for a share of the variance, or all.
     * @return array{means: list<float>, variances: list<float>, axes: list<list<float>>}
     */
    public static function principalComponents(\Talario\Internal\Handle $frame, int|float|null $keep): array {}
    /**
     * The terms and their weights.
     * @param array{byCharacters: bool, lowercase: bool, shortest: int, longest: int, stopWords: list<string>} $analyzer
     * @return array{terms: list<string>, weights: list<float>}
     */
    public static function vocabulary(\Talario\Internal\Handle $frame, string $column, array $analyzer, int $leastTexts, int $mostTexts, int $mostTerms): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Encodings
{
    /**
     * Applies the centre, scale and offset of each of some columns.
     * @param array<array-key, array{float, float, float}> $steps
     */
    public static function rescale(\Talario\Internal\Handle $frame, array $steps): \Talario\Internal\Handle {}
    /**
     * Numbers the cells by category. Any other gets `unknown`, or is an error.
     * @param list<bool|int|float|string> $categories
     */
    public static function positions(\Talario\Internal\Handle $frame, string $column, array $categories, int|null $unknown = null): \Talario\Internal\Handle {}
    /**
     * The same for several columns.
     * @param array<array-key, list<bool|int|float|string>> $categories
     */
    public static function ordinal(\Talario\Internal\Handle $frame, array $categories, int|null $unknown = null): \Talario\Internal\Handle {}
    /**
     * Spreads columns over slots. Without names, they stay one sparse column.
     * @param array<array-key, array{categories: list<bool|int|float|string>, slots: int, names: ?list<string>}> $columns
     */
    public static function oneHot(\Talario\Internal\Handle $frame, array $columns, bool $refuseUnknown): \Talario\Internal\Handle {}
    /**
     * Replaces columns of dates by these parts of them.
     * @param array<array-key, int|string> $columns
     * @param array<array-key, int|string> $parts
     * @param array<array-key, int|string> $oneHot
     * @param array<array-key, int|string> $cyclical
     */
    public static function dateParts(\Talario\Internal\Handle $frame, array $columns, array $parts, array $oneHot, array $cyclical): \Talario\Internal\Handle {}
    /**
     * Prepares a vocabulary for use.
     * @param array<array-key, int|string> $terms
     * @param list<float> $weights
     */
    public static function index(array $terms, array $weights): \Talario\Internal\Handle {}
    /**
     * Replaces columns of text by sparse vectors.
     * @param array<array-key, \Talario\Internal\Handle> $vocabularies
     * @param array{byCharacters: bool, lowercase: bool, shortest: int, longest: int, stopWords: list<string>} $analyzer
     */
    public static function tfidf(\Talario\Internal\Handle $frame, array $vocabularies, array $analyzer, bool $sublinear): \Talario\Internal\Handle {}
    /**
     * Replaces columns by their projections on some axes.
     * @param array<array-key, int|string> $columns
     * @param list<float> $means
     * @param array<string, list<float>> $axes
     */
    public static function project(\Talario\Internal\Handle $frame, array $columns, array $means, array $axes): \Talario\Internal\Handle {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Digest
{
    /**
     * A hash of the elements, whatever their layout or device.
     */
    public static function tensor(\Talario\Tensor $tensor): string {}
    /**
     * A hash of the cells, column by column.
     */
    public static function frame(\Talario\Internal\Handle $frame): string {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Geometry
{
    /**
     * Its rows as points.
     */
    public static function fromTable(\Talario\Internal\Handle $frame): \Talario\Internal\Handle {}
    /**
     * Its rows as points.
     */
    public static function fromMatrix(\Talario\Tensor $matrix): \Talario\Internal\Handle {}
    /**
     * A table with them as one sparse column.
     */
    public static function toTable(\Talario\Internal\Handle $points, string $column): \Talario\Internal\Handle {}
    /**
     * The values, and then the offsets and columns of sparse points.
     * @return array{0: \Talario\Tensor, 1?: \Talario\Tensor, 2?: \Talario\Tensor}
     */
    public static function save(\Talario\Internal\Handle $points): array {}
    /**
     * The points that were saved as these tensors.
     */
    public static function load(\Talario\Tensor $values, \Talario\Tensor|null $offsets = null, \Talario\Tensor|null $columns = null, int|null $width = null): \Talario\Internal\Handle {}
    /**
     * How many there are, and their width.
     * @return array{non-negative-int, positive-int}
     */
    public static function shape(\Talario\Internal\Handle $points): array {}
    /**
     * The numbers of dense points, row by row.
     * @return list<float>
     */
    public static function values(\Talario\Internal\Handle $points): array {}
    /**
     * These points and then the others.
     */
    public static function concat(\Talario\Internal\Handle $points, \Talario\Internal\Handle $others): \Talario\Internal\Handle {}
    /**
     * Some of them, as dense points.
     */
    public static function take(\Talario\Internal\Handle $points, \Talario\Tensor $rows): \Talario\Internal\Handle {}
    /**
     * Prepares them for searches, on the default device.
     */
    public static function index(\Talario\Internal\Handle $points): \Talario\Internal\Handle {}
    /**
     * The positions and the weights of each query's neighbours.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function neighbors(\Talario\Internal\Handle $index, \Talario\Internal\Handle $queries, int $count, bool $byDistance): array {}
    /**
     * The mean label of each query's neighbours.
     * @return list<float>
     */
    public static function neighborMeans(\Talario\Internal\Handle $index, \Talario\Internal\Handle $queries, int $count, bool $byDistance, \Talario\Internal\Handle $labels): array {}
    /**
     * The mean of the columns' variances.
     */
    public static function variance(\Talario\Internal\Handle $index): float {}
    /**
     * Rough squared distances to some seeds, over a unit.
     */
    public static function seedDistances(\Talario\Internal\Handle $index, \Talario\Internal\Handle $seeds, float $unit): \Talario\Tensor {}
    /**
     * Runs k-means. Gives the centres, their sizes and the iterations.
     * @return array{\Talario\Internal\Handle, \Talario\Tensor, int}
     */
    public static function lloyd(\Talario\Internal\Handle $index, \Talario\Internal\Handle $centres, \Talario\Tensor $sizes, int $maxIterations, float $tolerance): array {}
    /**
     * Each point's nearest centre, and the inertia.
     * @return array{\Talario\Tensor, float}
     */
    public static function assign(\Talario\Internal\Handle $index, \Talario\Internal\Handle $centres): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Trees
{
    /**
     * Boosted trees.
     * @param array<string, mixed> $options
     */
    public static function boost(\Talario\Internal\Handle $samples, array $options): \Talario\Internal\Handle {}
    /**
     * A random forest.
     * @param array<string, mixed> $options
     */
    public static function forest(\Talario\Internal\Handle $samples, array $options): \Talario\Internal\Handle {}
    /**
     * An isolation forest.
     * @param array<string, mixed> $options
     */
    public static function isolate(\Talario\Internal\Handle $samples, array $options): \Talario\Internal\Handle {}
    /**
     * A float32 matrix as samples, in place of a table.
     */
    public static function matrix(\Talario\Tensor $matrix): \Talario\Internal\Handle {}
    /**
     * A regressor's prediction for each row.
     * @return list<float>
     */
    public static function predict(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples): array {}
    /**
     * The same, as a table of one column.
     */
    public static function predictColumn(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples, string $column): \Talario\Internal\Handle {}
    /**
     * Those of each row's classes.
     * @return list<list<float>>
     */
    public static function probabilities(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples): array {}
    /**
     * Each row's sum of trees, or a list of them.
     * @return list<float>|list<list<float>>
     */
    public static function margins(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples): array {}
    /**
     * The margins of shape [rows, classes], with 0 before a single one.
     */
    public static function scores(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples): \Talario\Tensor {}
    /**
     * The first class with the highest of those scores, for each row.
     * @return list<int>
     */
    public static function classes(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples): array {}
    /**
     * Each row's base, and its contributions by column.
     * @param list<int>|null $classes
     * @return array{list<float>, list<list<float>>}
     */
    public static function explain(\Talario\Internal\Handle $trees, \Talario\Internal\Handle $samples, array|null $classes = null): array {}
    /**
     * How many trees, outputs and classes it has.
     * @return array{non-negative-int, positive-int, non-negative-int}
     */
    public static function sizes(\Talario\Internal\Handle $trees): array {}
    /**
     * The type of each column.
     * @return array<array-key, string>
     */
    public static function schema(\Talario\Internal\Handle $trees): array {}
    /**
     * Each column's share of the gain.
     * @return list<float>
     */
    public static function importances(\Talario\Internal\Handle $trees): array {}
    /**
     * Those that it knows, by the position of their column.
     * @return array<int, list<int|float|string>>
     */
    public static function categories(\Talario\Internal\Handle $trees): array {}
    /**
     * Its bytes, and their SHA-256.
     * @return array{\Talario\Tensor, string}
     */
    public static function save(\Talario\Internal\Handle $trees): array {}
    /**
     * The trees that were saved so, which the worker keeps.
     */
    public static function load(\Talario\Tensor $bytes, string $digest): \Talario\Internal\Handle {}
    /**
     * XGBoost's or LightGBM's trees, which the worker keeps.
     * @param array<array-key, mixed> $categories
     */
    public static function import(string $path, array $categories): \Talario\Internal\Handle {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class RegressionMetrics
{
    /**
     * The mean absolute error.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $predicted
     */
    public static function meanAbsolute(\Talario\Tensor|array $actual, \Talario\Tensor|array $predicted): float {}
    /**
     * The mean squared error.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $predicted
     */
    public static function meanSquare(\Talario\Tensor|array $actual, \Talario\Tensor|array $predicted): float {}
    /**
     * The root mean squared error.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $predicted
     */
    public static function rootMeanSquare(\Talario\Tensor|array $actual, \Talario\Tensor|array $predicted): float {}
    /**
     * The mean absolute percentage error.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $predicted
     */
    public static function meanRelative(\Talario\Tensor|array $actual, \Talario\Tensor|array $predicted): float {}
    /**
     * R², averaged over a tensor's columns.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $predicted
     */
    public static function r2(\Talario\Tensor|array $actual, \Talario\Tensor|array $predicted): float {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Scores
{
    /**
     * The area under the ROC curve.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     */
    public static function rocAuc(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores): float {}
    /**
     * The mean precision of the positive rows.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     */
    public static function averagePrecision(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores): float {}
    /**
     * False and true positive rates, and thresholds.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @return array{list<float>, list<float>, list<float>}
     */
    public static function rocCurve(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, bool $dropIntermediate): array {}
    /**
     * Precisions, recalls and thresholds.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @return array{list<float>, list<float>, list<float>}
     */
    public static function precisionRecallCurve(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, bool $dropIntermediate): array {}
    /**
     * The true and the mean chance by bin.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @return array{list<float>, list<float>}
     */
    public static function calibrationCurve(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, int $bins, bool $byQuantile): array {}
    /**
     * The NDCG of one query.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     */
    public static function ndcg(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, int $k): float {}
    /**
     * The recall at k of one query.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     */
    public static function recallAtK(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, int $k): float {}
    /**
     * A score, or the mean gain, at each threshold.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @param \Talario\Tensor|list<float> $at
     * @param list<float>|string $scoreOrGains
     * @return list<float>
     */
    public static function objective(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores, \Talario\Tensor|array $at, array|string $scoreOrGains): array {}
    /**
     * The slope and intercept of Platt scaling.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @return array{float, float}
     */
    public static function sigmoid(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores): array {}
    /**
     * The points of an isotonic regression.
     * @param \Talario\Tensor|list<float> $actual
     * @param \Talario\Tensor|list<float> $scores
     * @return array{list<float>, list<float>}
     */
    public static function isotonic(\Talario\Tensor|array $actual, \Talario\Tensor|array $scores): array {}
    /**
     * A line through points, on the CPU.
     * @param \Talario\Tensor|list<float> $xs
     * @param \Talario\Tensor|list<float> $ys
     * @param \Talario\Tensor|list<float> $places
     */
    public static function interpolate(\Talario\Tensor|array $xs, \Talario\Tensor|array $ys, \Talario\Tensor|array $places): \Talario\Tensor {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Splits
{
    /**
     * Each row's rank. A missing cell has one of its own.
     */
    public static function numbers(\Talario\Internal\Handle $frame): \Talario\Tensor {}
    /**
     * 0 for about a share of the rows, and 1 for the rest.
     */
    public static function byGroup(\Talario\Internal\Handle $frame, float $ratio, int|null $seed = null, \Talario\Internal\Handle|null $classes = null): \Talario\Tensor {}
    /**
     * Each row's fold.
     */
    public static function groupFolds(\Talario\Internal\Handle $frame, int $folds, int|null $seed = null, \Talario\Internal\Handle|null $classes = null): \Talario\Tensor {}
    /**
     * Each row's fold, which has a run of each class.
     */
    public static function stratifiedRuns(\Talario\Internal\Handle $frame, int $folds): \Talario\Tensor {}
    /**
     * The positions of the earliest rows, and of the rest.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function byTime(\Talario\Internal\Handle $frame, float $ratio): array {}
    /**
     * The positions before a span of times, and within it.
     * @return array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function timeFold(\Talario\Internal\Handle $frame, int $fold, int $folds, int $gap): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Published
{
    /**
     * From a vocabulary's files, and settings in JSON.
     */
    public static function tokenizer(string $source, bool $isJson, string $settings, string|null $merges = null): \Talario\Internal\Handle {}
    /**
     * The ids of a text's tokens.
     * @return list<int>
     */
    public static function encode(\Talario\Internal\Handle $tokenizer, string $text, bool $framed, int|null $limit = null): array {}
    /**
     * Each token's id, start, end, and 1 if it starts a word.
     * @return array{list<int>, list<int>, list<int>, list<int>}
     */
    public static function locate(\Talario\Internal\Handle $tokenizer, string $text): array {}
    /**
     * The ids and segments around the texts, which are -1 and -2.
     * @return array{list<int>, list<int>}
     */
    public static function frame(\Talario\Internal\Handle $tokenizer, bool $isPair): array {}
    /**
     * Ids padded with -1, segments, and how many ids are padding.
     * @param array<array-key, string> $texts
     * @return array{\Talario\Tensor, \Talario\Tensor, int}
     */
    public static function batch(\Talario\Internal\Handle $tokenizer, array $texts, int $limit, string|null $first = null): array {}
    /**
     * The text of some tokens.
     * @param array<array-key, int> $ids
     */
    public static function decode(\Talario\Internal\Handle $tokenizer, array $ids, bool $skipSpecial): string {}
    /**
     * The id of each special token.
     * @return array<array-key, int>
     */
    public static function specialTokens(\Talario\Internal\Handle $tokenizer): array {}
    /**
     * The tokens that are matched whole.
     * @return list<string>
     */
    public static function addedTokens(\Talario\Internal\Handle $tokenizer): array {}
    /**
     * The kind of vocabulary, such as BPE.
     */
    public static function algorithm(\Talario\Internal\Handle $tokenizer): string {}
    /**
     * Fills a chat template from a JSON object.
     */
    public static function renderChat(string $template, string $variables, int $utcOffset): string {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Quantized
{
    /**
     * The input times the transpose of a matrix, plus a bias.
     */
    public static function linear(\Talario\Tensor $input, \Talario\Tensor $blocks, string $format, \Talario\Tensor|null $bias = null): \Talario\Tensor {}
    /**
     * The rows of a matrix at int64 indices, as float32.
     */
    public static function embedding(\Talario\Tensor $ids, \Talario\Tensor $blocks, string $format): \Talario\Tensor {}
    /**
     * The blocks of a float matrix, in Q8_0 or Q4_0.
     */
    public static function quantize(\Talario\Tensor $weight, string $format): \Talario\Tensor {}
    /**
     * A matrix as float32.
     */
    public static function dequantize(\Talario\Tensor $blocks, string $format): \Talario\Tensor {}
    /**
     * A matrix's rows and columns.
     * @return list<int>
     */
    public static function shape(\Talario\Tensor $blocks, string $format): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class GgufFile
{
    /**
     * Reads and checks the header.
     */
    public static function open(string $path): \Talario\Internal\Handle {}
    /**
     * The value of each key. A list is given as a text that describes it.
     * @return array<string, bool|int|float|string>
     */
    public static function metadata(\Talario\Internal\Handle $file): array {}
    /**
     * The format of each tensor, or null if it is not quantised.
     * @return array<string, ?string>
     */
    public static function formats(\Talario\Internal\Handle $file): array {}
    /**
     * The shape of each tensor, in weights.
     * @return array<string, list<int>>
     */
    public static function shapes(\Talario\Internal\Handle $file): array {}
    /**
     * The number of tokens, the text and id of those with a role, and the end tokens.
     * @return array{size: int, roles: array<string, array{string, int}>, endIds: list<int>}
     */
    public static function vocabulary(\Talario\Internal\Handle $file): array {}
    /**
     * The tokenizer, which the worker keeps.
     */
    public static function tokenizer(\Talario\Internal\Handle $file): \Talario\Internal\Handle {}
    /**
     * The tensors, which the worker keeps. A quantised one is its bytes.
     * @return array<string, \Talario\Tensor>
     */
    public static function tensors(\Talario\Internal\Handle $file, bool $mmap): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Onnx
{
    /**
     * A model, which the worker keeps, and its weights.
     * @return array{\Talario\Internal\Handle, list<\Talario\Tensor>}
     */
    public static function load(string $path, bool $mmap, \Talario\Internal\Handle|null $repository = null, string|null $folder = null): array {}
    /**
     * A model that need not be supported, without weights.
     */
    public static function open(string $path): \Talario\Internal\Handle {}
    /**
     * The model of a saved graph, which the worker keeps.
     */
    public static function restore(string $graph): \Talario\Internal\Handle {}
    /**
     * The model without its weights.
     */
    public static function graph(\Talario\Internal\Handle $model): string {}
    /**
     * Each weight's name, shape, dtype, and whether it is trained.
     * @return list<array{string, list<int>, \Talario\DType, bool}>
     */
    public static function weights(\Talario\Internal\Handle $model): array {}
    /**
     * What a run takes.
     * @return list<array{name: string, type: string, shape: ?list<int|string|null>}>
     */
    public static function inputs(\Talario\Internal\Handle $model): array {}
    /**
     * What a run gives.
     * @return list<array{name: string, type: string, shape: ?list<int|string|null>}>
     */
    public static function outputs(\Talario\Internal\Handle $model): array {}
    /**
     * The rest that the file says.
     * @return array{producer: string, opsets: array<array-key, int>, metadata: array<array-key, string>, operators: array<array-key, int>, unsupported: list<string>}
     */
    public static function describe(\Talario\Internal\Handle $model): array {}
    /**
     * The outputs in order, from the inputs by name.
     * @param array<array-key, mixed> $inputs
     * @param list<\Talario\Tensor> $parameters
     * @param list<\Talario\Tensor> $buffers
     * @return list<mixed>
     */
    public static function run(\Talario\Internal\Handle $model, array $inputs, array $parameters, array $buffers): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Grammars
{
    /**
     * Starts a text that must follow a Lark grammar.
     */
    public static function matcher(\Talario\Internal\Handle $tokenizer, string $grammar): \Talario\Internal\Handle {}
    /**
     * Whether each of a model's tokens may come next.
     * @param list<int> $endIds
     */
    public static function mask(\Talario\Internal\Handle $matcher, int $tokens, array $endIds): \Talario\Tensor {}
    /**
     * Appends a token, and gives its bytes.
     */
    public static function accept(\Talario\Internal\Handle $matcher, int $id): string {}
    /**
     * Whether nothing can follow.
     */
    public static function isFinished(\Talario\Internal\Handle $matcher): bool {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Audio
{
    /**
     * A recording, to be read as one channel at this sample rate.
     */
    public static function open(string $source, bool $isPath, int $rate): \Talario\Internal\Handle {}
    /**
     * The next samples, on the CPU. There are fewer at the end.
     */
    public static function read(\Talario\Internal\Handle $recording, int $count): \Talario\Tensor {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Images
{
    /**
     * Transforms a file. The result is on the CPU.
     */
    public static function read(string $image, string $transforms, int $seed): \Talario\Tensor {}
    /**
     * The same for a file's contents.
     */
    public static function decode(string $image, string $transforms, int $seed): \Talario\Tensor {}
    /**
     * The same for uint8 of shape [channels, height, width].
     */
    public static function apply(\Talario\Tensor $image, string $transforms, int $seed): \Talario\Tensor {}
    /**
     * An empty queue. Its threads end when it is freed.
     */
    public static function queue(string $transforms, int $threads): \Talario\Internal\Handle {}
    /**
     * Starts on a file.
     */
    public static function push(string $path, \Talario\Internal\Handle $queue, int $seed): void {}
    /**
     * The next images, as [count, channels, height, width].
     */
    public static function take(\Talario\Internal\Handle $queue, int $count, string|null $device = null): \Talario\Tensor {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Collectives
{
    /**
     * Any of these methods joins the world.
     */
    public static function rank(): int {}
    /**
     * How many processes there are.
     */
    public static function size(): int {}
    /**
     * Whether a launcher has started this process.
     */
    public static function isLaunched(): bool {}
    /**
     * Waits for all.
     */
    public static function barrier(): void {}
    /**
     * Overwrites a tensor with one process's.
     */
    public static function broadcast(\Talario\Tensor $tensor, int $src): void {}
    /**
     * Overwrites a tensor with a combination of all.
     */
    public static function allReduce(\Talario\Tensor $tensor, string $op): void {}
    /**
     * Every process's tensor.
     * @return list<\Talario\Tensor>
     */
    public static function allGather(\Talario\Tensor $tensor): array {}
    /**
     * Every process's string.
     * @return non-empty-list<string>
     */
    public static function allGatherBytes(string $bytes): array {}
    /**
     * Ends the others' waits for this process with a message.
     */
    public static function fail(string $message): void {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class ShardSums
{
    /**
     * The sums over a batch's shards.
     * @param array<array-key, \Talario\Tensor> $parameters
     * @param list<\Talario\Tensor> $buffers
     */
    public static function create(int $count, int $batchSize, array $parameters, array $buffers): \Talario\Internal\Handle {}
    /**
     * The start and the length of this process's shards.
     * @return array<int, array{int, int}>
     */
    public static function spans(\Talario\Internal\Handle $shards, int $rows): array {}
    /**
     * Starts a step.
     */
    public static function begin(\Talario\Internal\Handle $shards, int $rows): void {}
    /**
     * Prepares for the next shard's forward pass.
     */
    public static function enter(\Talario\Internal\Handle $shards): void {}
    /**
     * Takes that shard's mean loss, and its gradients.
     */
    public static function add(\Talario\Internal\Handle $shards, \Talario\Tensor $loss, int $size): void {}
    /**
     * Takes its changes to the buffers.
     */
    public static function leave(\Talario\Internal\Handle $shards): void {}
    /**
     * Sets the gradients. Gives the batch's mean loss and its weight, or nothing if the shards must run again.
     * @return list<\Talario\Tensor>
     */
    public static function finish(\Talario\Internal\Handle $shards): array {}
    /**
     * Undoes what was written to them between shards.
     */
    public static function restoreBuffers(\Talario\Internal\Handle $shards): void {}
    /**
     * Says that the loss takes a mean over labels for each row.
     */
    public static function markPerRow(\Talario\Internal\Handle $shards): void {}
    /**
     * Starts to count the means over labels.
     */
    public static function watchMeans(): void {}
    /**
     * Stops, and gives their number.
     */
    public static function countMeans(): int {}
    /**
     * The sum of the sizes in the last step.
     */
    public static function size(\Talario\Internal\Handle $shards): int {}
    /**
     * Ends a step that has failed.
     */
    public static function abandon(\Talario\Internal\Handle $shards): void {}
}
}

namespace Talario {
/**
 * Devices, threads, the seed and the grad mode.
 */
final class Engine
{
    /**
     * Every device that can be used, the CPU first. This opens them all.
     * @return list<array{id: string, name: string, exact: bool, gpu: bool, memory: int, fast: ?\Talario\DType}>
     */
    public static function devices(): array {}
    /**
     * Where new tensors go: 'cpu' or 'vulkan:N'.
     */
    public static function defaultDevice(): string {}
    /**
     * Sets the default device to 'cpu', 'vulkan', 'vulkan:N' or 'auto'.
     */
    public static function setDefaultDevice(string $device): void {}
    /**
     * Seeds the generator. A seed gives the same numbers on every device.
     */
    public static function manualSeed(int $seed): void {}
    /**
     * The generator's state, as bytes on the CPU.
     */
    public static function getRngState(): \Talario\Tensor {}
    /**
     * Puts the generator back to a state.
     */
    public static function setRngState(\Talario\Tensor $newState): void {}
    /**
     * Calls a function without recording on the tape, and returns its result.
     * @template T
     * @param (callable(): T) $callback
     * @return T
     */
    public static function noGrad(callable $callback): mixed {}
    /**
     * Calls a function with recording on, even under noGrad, and returns its result.
     * @template T
     * @param (callable(): T) $callback
     * @return T
     */
    public static function enableGrad(callable $callback): mixed {}
    /**
     * Whether ops are recorded on the tape.
     */
    public static function isGradEnabled(): bool {}
    /**
     * How matrix products and convolutions are computed.
     */
    public static function precision(): \Talario\Precision {}
    /**
     * Sets the precision. Fast rounds the factors of products to 16 bits on a GPU that has matrix units.
     */
    public static function setPrecision(\Talario\Precision $precision): void {}
    /**
     * Puts the modes and the seed back to how a request starts, in a long-lived worker.
     */
    public static function reset(): void {}
    /**
     * Starts the peak of a device, or of the default one, afresh.
     */
    public static function resetPeakMemoryStats(string|null $device = null): void {}
    /**
     * Runs all recorded work and waits for it.
     */
    public static function synchronize(): void {}
    /**
     * How many threads the CPU kernels use.
     */
    public static function threads(): int {}
    /**
     * Sets the number of CPU threads. 0 means one for each core.
     */
    public static function setThreads(int $threads): void {}
    /**
     * The counters of a device, or of the default one.
     * @return array{usedBytes: int, peakBytes: int, cachedBytes: int, tapeBytes: int, allocations: int, flushes: int, kernels: int, compiledPlans: int}
     */
    public static function stats(string|null $device = null): array {}
}
}

namespace Talario {
/**
 * Named tensors in safetensors files.
 */
final class SafeTensorsIO
{
    /**
     * Writes tensors and strings. The file is replaced atomically.
     * @param array<array-key, \Talario\Tensor> $tensors
     * @param array<array-key, string> $metadata
     */
    public static function save(string $path, array $tensors, array $metadata = []): void {}
    /**
     * Reads every tensor. Use mmap only for files that are never rewritten in place.
     * @return array<string, \Talario\Tensor>
     */
    public static function load(string $path, string|null $device = null, bool $mmap = false): array {}
    /**
     * The strings that were saved with the tensors.
     * @return array<string, string>
     */
    public static function metadata(string $path): array {}
}
}

namespace Talario\Internal {
/**
 * @internal
 */
final class Native
{
    /**
     * One step of stochastic gradient descent. With momentum, `velocity` holds the running sum of gradients.
     */
    public static function sgd(\Talario\Tensor $parameter, \Talario\Tensor $gradient, \Talario\Tensor|null $velocity, float $lr, float $momentum, float $dampening, float $weightDecay, bool $nesterov, bool $maximize): void {}
    /**
     * Step number `step`, from 1, of Adam. `mean` and `square` are the running averages of the gradient and its square, and `maxSquare` is AMSGrad's largest of the latter. With `decoupled`, it is AdamW.
     */
    public static function adam(\Talario\Tensor $parameter, \Talario\Tensor $gradient, \Talario\Tensor $mean, \Talario\Tensor $square, \Talario\Tensor|null $maxSquare, int $step, float $lr, float $beta1, float $beta2, float $eps, float $weightDecay, bool $decoupled, bool $maximize): void {}
    /**
     * One step of RMSprop. `square` is the running average of the gradient's square. With `mean`, that of the gradient, it is centred.
     */
    public static function rmsprop(\Talario\Tensor $parameter, \Talario\Tensor $gradient, \Talario\Tensor $square, \Talario\Tensor|null $mean, \Talario\Tensor|null $velocity, float $lr, float $alpha, float $eps, float $weightDecay, float $momentum, bool $maximize): void {}
    /**
     * Step number `step`, from 1, of Adagrad. `sum` adds up the gradient's squares.
     */
    public static function adagrad(\Talario\Tensor $parameter, \Talario\Tensor $gradient, \Talario\Tensor $sum, int $step, float $lr, float $lrDecay, float $eps, float $weightDecay, bool $maximize): void {}
    /**
     * Forgets each parameter's gradient.
     * @param list<\Talario\Tensor> $parameters
     */
    public static function zeroGradAll(array $parameters): void {}
    /**
     * A sparse gradient is left with no rows.
     */
    public static function fillGradWithZeros(\Talario\Tensor $parameter): void {}
    /**
     * The row numbers of a sparse gradient, in order, and its values. Of a row's repeats, all but the last are zeros.
     * @return ?array{\Talario\Tensor, \Talario\Tensor}
     */
    public static function sparseGrad(\Talario\Tensor $parameter): array|null {}
    /**
     * Applies a rule to each parameter that is not frozen, and returns how many those are. `arguments` are the rule's, after the gradient. A string among them is a key of the parameter's state, and a count there is passed plus 1. It does nothing and returns null if a gradient or a state is missing, sparse or on another device.
     * @param list<bool|float|string|null> $arguments
     * @param list<\Talario\Tensor> $parameters
     * @param list<array<string, mixed>> $states
     */
    public static function updateAll(string $rule, array $arguments, array $parameters, array $states): int|null {}
    /**
     * Starts all recorded work.
     */
    public static function flush(): void {}
    /**
     * Every Vulkan device, with why it cannot be used.
     * @return list<array{id: string, name: string, gpu: bool, problem: ?string}>
     */
    public static function adapters(): array {}
    /**
     * Why 'auto' means the CPU on the command line, if it does.
     */
    public static function whyNoGpu(): string|null {}
    /**
     * Calls a function, and returns its kernels as a graph, unless they cannot be replayed.
     * @param (callable(): void) $work
     */
    public static function capture(callable $work, string $device): \Talario\Internal\Handle|null {}
    /**
     * Runs a graph again, on the same tensors.
     */
    public static function replay(\Talario\Internal\Handle $graph): void {}
    /**
     * Attention of each sequence's newest token to a cache, to which its key and value are added.
     */
    public static function pagedAttention(\Talario\Tensor $queries, \Talario\Tensor $keys, \Talario\Tensor $values, \Talario\Tensor $cache, \Talario\Tensor $table, \Talario\Tensor $positions, float $scale, \Talario\Tensor|null $bias = null, int|null $window = null): \Talario\Tensor {}
    /**
     * Gives a tensor another's storage, if no view shares its own.
     */
    public static function adopt(\Talario\Tensor $tensor, \Talario\Tensor $source): bool {}
    /**
     * Converts a leaf and its gradient in place, as to() would.
     */
    public static function relocate(\Talario\Tensor $tensor, \Talario\DType|string|null $device = null, \Talario\DType|null $dtype = null): void {}
    /**
     * Reads an IDX file onto the default device.
     */
    public static function readIdx(string $path): \Talario\Tensor {}
    /**
     * A model's tensors, which the worker keeps.
     * @param (callable(): void)|null $check
     * @param array<string, string> $formats
     * @return array<string, \Talario\Tensor>
     */
    public static function loadWeights(string $path, bool $mmap, callable|null $check = null, array $formats = []): array {}
    /**
     * The gradients of outputs with respect to inputs.
     * @param list<\Talario\Tensor> $outputs
     * @param list<\Talario\Tensor> $inputs
     * @param list<?\Talario\Tensor> $gradOutputs
     * @return list<?\Talario\Tensor>
     */
    public static function grad(array $outputs, array $inputs, array $gradOutputs, bool $retainGraph, bool $createGraph, bool $allowUnused): array {}
    /**
     * Puts outputs on the tape. It returns a ticket, and them.
     * @param list<\Talario\Tensor> $inputs
     * @param list<\Talario\Tensor> $outputs
     * @param list<\Talario\Tensor> $saved
     * @return array{int, list<\Talario\Tensor>}
     */
    public static function attachGradient(array $inputs, array $outputs, array $saved, string $name): array {}
    /**
     * Adds a hook. It returns a ticket, and a handle.
     * @return array{int, \Talario\Internal\Handle}
     */
    public static function attachHook(\Talario\Tensor $tensor): array {}
    /**
     * Removes the hook of a handle.
     */
    public static function removeHook(\Talario\Internal\Handle $handle): void {}
    /**
     * Runs a function, and returns the ticket for its second run.
     * @param callable(): void $function
     * @param list<\Talario\Tensor> $inputs
     */
    public static function checkpoint(callable $function, array $inputs): int {}
    /**
     * Whether a checkpoint's function is running again.
     */
    public static function isRecomputing(): bool {}
    /**
     * The tickets that the tape has let go of since the last call.
     * @return list<int>
     */
    public static function releasedTickets(): array {}
    /**
     * A handle, and the temporary file to write. Freeing the handle removes that file.
     * @return array{\Talario\Internal\Handle, string}
     */
    public static function beginFile(string $path): array {}
    /**
     * Syncs the temporary file, and renames it into place.
     */
    public static function commitFile(\Talario\Internal\Handle $file): void {}
    /**
     * One commit of a repository. It makes no request.
     * @param array<string, string> $defaults
     */
    public static function hubRepository(string $name, string $revision, array $defaults): \Talario\Internal\Handle {}
    /**
     * Where a file is, once it is downloaded.
     */
    public static function hubFile(\Talario\Internal\Handle $repository, string $file): string|null {}
    /**
     * Whether it is a leaf that requires a gradient, or did before it was frozen.
     */
    public static function isParameter(\Talario\Tensor $tensor): bool {}
    /**
     * The kind and the name of each, in a method.
     * @return list<array{string, string}>
     */
    public static function memberAccesses(string $class, string $method): array {}
    /**
     * Calls a function, and returns its kernels' totals, table and trace.
     * @param (callable(): void) $work
     * @return array{list<array{device: string, kernel: string, ops: string, calls: int, seconds: float}>, string, string}
     */
    public static function profile(callable $work): array {}
    /**
     * PHP declarations of the extension's classes.
     */
    public static function stubs(): string {}
}
}
