//! Matmul and convolution.
//!
//! Each output is a chain of fused multiply-adds in ascending k, starting from +0, to which the bias is then
//! added. Where [`chunk_len`] cuts k, each chunk is a chain of its own and a reduction adds them up.

use arrayvec::ArrayVec;

use super::packing::packed;
use super::{Kernel, ReduceOp, fill, launch, map, reduce};
use crate::precision::{self, Factors};
use crate::{Array, DType, Result, Scalar, Shape};

/// The batch dimensions that a kernel can step through.
pub(super) const MAX_BATCH_DIMS: usize = 3;

/// With more rows than this, packing within the GEMM is too small a part of a matmul to spend memory on.
const MAX_PACKED_ROWS: usize = 512;

/// From this many rows on, fast precision rounds the second factor once, and not in each tile that uses it.
const MIN_ROUNDED_ROWS: usize = 1024;

/// A matmul or convolution kernel. Its output is a contiguous `[chunks, results]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub(super) form: Form,
    pub(super) chunk: usize,
    pub(crate) relu: bool,
    pub(super) factors: Factors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// Of `[a, b, bias?]`. `b` may hold 16-bit floats, if the backend takes those.
    Matmul,
    /// The same for one pair of matrices, where `b` is `[panels, k, width]` and has this many columns.
    /// It may hold 16-bit floats.
    PackedMatmul(usize),
    /// Of `[weight, input, bias?]`.
    Conv(Convolution),
    /// The same for one group, where the weight is `[panels, k, width]`.
    PackedConv(Convolution),
    /// Of `[weight, output gradient]`.
    ConvInputGradient(Convolution),
    /// Of `[output gradient, input]`.
    ConvWeightGradient(Convolution),
}

/// The geometry of a convolution. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// The images in the batch.
    pub images: usize,
    /// The groups that the channels are split into.
    pub groups: usize,
    /// The input channels of one group.
    pub in_channels: usize,
    /// The output channels of one group.
    pub out_channels: usize,
    /// The size of an input plane.
    pub input: [usize; 2],
    /// The size of an output plane.
    pub output: [usize; 2],
    /// The taps of a filter.
    pub kernel: [usize; 2],
    /// The step between windows.
    pub stride: [usize; 2],
    /// The zeros before the input. Those after it follow from the output's size.
    pub padding: [usize; 2],
    /// The step between taps.
    pub dilation: [usize; 2],
}

/// The length of the chunks that a sum over `k` is cut into, for a product with this many outputs.
///
/// A long sum into few outputs, such as a weight gradient, would otherwise leave most of a GPU idle. The cut
/// changes the bits, so it may depend on nothing but these two sizes.
fn chunk_len(outputs: usize, k: usize) -> usize {
    /// Shorter sums are not worth a second kernel.
    const MIN_CUT: usize = 2048;
    /// Shorter chunks would spend more on writing partial sums than on computing them.
    const MIN_CHUNK: usize = 512;
    /// About this many chains keep a large GPU busy.
    const TARGET_CHAINS: usize = 1 << 20;
    /// Chunks start on whole vectors, and most tiles' depths divide this.
    const GRANULE: usize = 32;
    let chunks = (TARGET_CHAINS / outputs).min(k / MIN_CHUNK);
    if k < MIN_CUT || chunks < 2 { k } else { k.div_ceil(chunks).next_multiple_of(GRANULE) }
}

/// Records a product of this shape. `bias` has been broadcast to it.
fn product(form: Form, factors: [Array; 2], bias: Option<Array>, shape: Shape, k: usize) -> Result<Array> {
    let wide = if matches!(form, Form::Matmul | Form::PackedMatmul(_)) { &factors[..1] } else { &factors };
    assert!(wide.iter().chain(&bias).all(|array| array.dtype() == DType::Float32));
    let (device, outputs) = (factors[0].device().clone(), crate::Layout::contiguous(shape)?.shape.numel());
    let sums = if outputs == 0 || k == 0 {
        fill(shape, Scalar::Int(0), DType::Float32, &device)?
    } else {
        let chunk = chunk_len(outputs, k);
        let kernel = Kernel::Product(Product { form, chunk, relu: false, factors: precision::factors() });
        let partials = Array::unwritten(Shape::new(&[k.div_ceil(chunk), outputs])?, DType::Float32, &device)?;
        if chunk == k {
            let inputs: ArrayVec<Array, 3> = factors.into_iter().chain(bias).collect();
            return launch(kernel, &inputs, partials)?.reshape(shape);
        }
        reduce(&launch(kernel, &factors, partials)?, ReduceOp::Sum, |dim| dim == 0)?.reshape(shape)?
    };
    bias.map_or_else(|| Ok(sums.clone()), |bias| map([&sums, &bias], DType::Float32, |[sum, bias]| sum + bias))
}

/// `a` of `[.., m, k]` times `b` of `[.., k, n]`, plus a bias that broadcasts to the result.
/// The leading dimensions of `a` and `b` are equal. `b` is of any float type, and the others are float32.
pub fn matmul(a: &Array, b: &Array, bias: Option<&Array>) -> Result<Array> {
    let (batch, &[m, k]) = a.shape().split_last_chunk().expect("a matrix");
    let (b_batch, &[b_k, n]) = b.shape().split_last_chunk().expect("a matrix");
    assert!(batch == b_batch && k == b_k);
    let shape: Shape = batch.iter().copied().chain([m, n]).collect();
    let bias = bias.map(|bias| bias.broadcast_to(&shape)).transpose()?;
    if batch.is_empty()
        && m <= MAX_PACKED_ROWS
        && let Some(panels) = packed(b)?
    {
        return product(Form::PackedMatmul(n), [a.clone(), panels], bias, shape, k);
    }
    let dtype = factor_dtype(b, m);
    let b = &if dtype == b.dtype() { b.clone() } else { converted(b, dtype)? };
    if batch.len() <= MAX_BATCH_DIMS {
        return product(Form::Matmul, [a.clone(), b.clone()], bias, shape, k);
    }
    let flat = |array: &Array, rows, columns| array.reshape(Shape::new(&[batch.iter().product(), rows, columns])?);
    let bias = bias.map(|bias| flat(&bias, m, n)).transpose()?;
    matmul(&flat(a, m, k)?, &flat(b, k, n)?, bias.as_ref())?.reshape(shape)
}

/// The type that the GEMM is to read the second factor in, when the first has `m` rows.
fn factor_dtype(b: &Array, m: usize) -> DType {
    if !b.device().preferences().takes_16_bit_factor {
        return DType::Float32;
    }
    let pays = m >= MIN_ROUNDED_ROWS && !b.layout().repeats_elements();
    b.device().info().fast.filter(|&dtype| pays && precision::factors().allow(dtype)).unwrap_or(b.dtype())
}

/// A copy of matrices in another type, which are read along their rows or their columns, as they lie.
fn converted(matrices: &Array, dtype: DType) -> Result<Array> {
    let rank = matrices.shape().len();
    let along = if matrices.layout().strides[rank - 1] == 1 { rank - 1 } else { rank - 2 };
    let turned = |array: &Array| array.view(array.layout().transpose(along, rank - 1));
    Ok(turned(&map([&turned(matrices)], dtype, |[element]| element)?))
}

impl Convolution {
    /// Convolves `input` with `weight`, and adds a bias per output channel.
    pub fn forward(self, input: &Array, weight: &Array, bias: Option<&Array>) -> Result<Array> {
        let shape = self.output_shape();
        let per_channel = |bias: &Array| bias.reshape(Shape::new(&[shape[1], 1, 1])?)?.broadcast_to(&shape);
        let (weight, k) = (dense(weight, self.weight_shape())?, self.in_channels * self.taps());
        let filters = weight.reshape(Shape::new(&[shape[1], k])?)?;
        // However many pixels there are, each block of a few hundred would pack the filters again.
        let panels = if self.groups == 1 { packed(&filters.view(filters.layout().transpose(0, 1)))? } else { None };
        let (form, weight) = panels.map_or((Form::Conv(self), weight), |panels| (Form::PackedConv(self), panels));
        product(form, [weight, dense(input, self.input_shape())?], bias.map(per_channel).transpose()?, shape, k)
    }

    /// The gradient of the input, from that of the output.
    pub fn input_gradient(self, gradient: &Array, weight: &Array) -> Result<Array> {
        let factors = [dense(weight, self.weight_shape())?, dense(gradient, self.output_shape())?];
        product(Form::ConvInputGradient(self), factors, None, self.input_shape(), self.out_channels * self.taps())
    }

    /// The gradient of the weight, from that of the output.
    pub fn weight_gradient(self, gradient: &Array, input: &Array) -> Result<Array> {
        let factors = [dense(gradient, self.output_shape())?, dense(input, self.input_shape())?];
        let k = self.images * self.output[0] * self.output[1];
        product(Form::ConvWeightGradient(self), factors, None, self.weight_shape(), k)
    }

    pub(super) fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    fn input_shape(&self) -> Shape {
        [self.images, self.groups * self.in_channels].into_iter().chain(self.input).collect()
    }

    fn output_shape(&self) -> Shape {
        [self.images, self.groups * self.out_channels].into_iter().chain(self.output).collect()
    }

    fn weight_shape(&self) -> Shape {
        [self.groups * self.out_channels, self.in_channels].into_iter().chain(self.kernel).collect()
    }
}

/// The array made contiguous, after checking that it is what the kernel will read it as.
fn dense(array: &Array, shape: Shape) -> Result<Array> {
    assert_eq!(*array.shape(), shape);
    array.contiguous()
}

#[cfg(test)]
mod tests {
    use super::chunk_len;

    #[test]
    fn only_long_sums_into_few_outputs_are_cut() {
        assert_eq!(chunk_len(128 * 256, 784), 784);
        assert_eq!(chunk_len(4096 * 4096, 4096), 4096);
        assert_eq!(chunk_len(128 * 128, 3136), 544);
        assert_eq!(chunk_len(32 * 9, 100_352), 512);
    }
}
