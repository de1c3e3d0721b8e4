//! Matrix products, and the order of their sums.
//!
//! Each output is a chain of fused multiply-adds in ascending k, starting from +0, to which the bias is then added.
//! A sum of [`LONG_SUM`] terms or more is cut into chains of [`CHAIN`] terms, whose results are added in order.
//!
//! That order depends on k alone. So a row's bits do not depend on its batch, and each backend is free to choose
//! whether one worker adds up an output's chains, or a second kernel does after many workers have computed them.

use arrayvec::ArrayVec;

use super::channels_last::Pass;
use super::convolution::Convolution;
use super::linear::{Weights, is_read_in_place, linear};
use super::packing::packed;
use super::reduce::add_rows_in_order;
use super::rounding::{rounded, rounded_type};
use super::{Kernel, REDUCE_CHUNK, fill, launch, map};
use crate::precision::{self, Factors};
use crate::{Array, DType, Device, Result, Scalar, Shape};

/// Shorter sums are one chain, since they would not be worth a second kernel.
pub(super) const LONG_SUM: usize = 2048;

/// The terms of a chain in a long sum. With fewer, writing partial sums would cost too much beside computing them.
pub const CHAIN: usize = 512;

/// The most partial sums that a product writes in order to have more workers: 256 MiB of them.
const MAX_PARTIAL_SUMS: usize = 1 << 26;

/// The batch dimensions that a kernel can step through.
pub(super) const MAX_BATCH_DIMS: usize = 3;

/// With more rows than this, packing within the GEMM is too small a part of a matmul to spend memory on.
const MAX_PACKED_ROWS: usize = 512;

/// A matmul or convolution kernel. Its output is a contiguous `[chunks, results]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub(super) form: Form,
    pub(super) chunk: usize,
    pub(super) chain: usize,
    pub(crate) relu: bool,
    pub(super) factors: Factors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// Of `[a, b, bias?]`. The factors may hold 16-bit floats, if the backend takes those. If it packs, so may a `b` that
    /// is the transpose of weights which can be read in place.
    Matmul,
    /// The same where `b` is `[.., panels, k, width]` and has this many columns.
    /// It may hold 16-bit floats.
    PackedMatmul(usize),
    /// Of `[weight, input, bias?]`.
    Conv(Convolution),
    /// The same for one group, where the weight is `[panels, k, width]`.
    PackedConv(Convolution),
    /// Of `[weight, output gradient]`, with a stride of 1.
    ConvInputGradient(Convolution),
    /// Of `[output gradient, input]`.
    ConvWeightGradient(Convolution),
    /// One of those three, from 16-bit factors that have their channels last.
    ChannelsLast(Convolution, Pass),
}

/// The terms of a chain in a sum of `k`.
pub(super) fn chain_length(k: usize) -> usize {
    if k < LONG_SUM { k } else { CHAIN }
}

/// How a sum over `k` is cut, as `[chunk, chain]`. A worker computes one chunk, and adds up the chains within it.
///
/// A long sum into few outputs, such as a weight gradient, is split among workers so that the device is not left idle.
fn cut(outputs: usize, k: usize, device: &Device) -> [usize; 2] {
    /// Chunks start on whole vectors, and most tiles' depths divide this.
    const GRANULE: usize = 32;
    let enough = device.preferences().enough_outputs;
    if k < LONG_SUM {
        [k, k]
    } else if rounded_type(device).is_some() {
        // Fast precision promises no order, so it makes no more chunks than fill the device.
        // Matrix units need twice the outputs for that.
        let chunks = (2 * enough + outputs / 2) / outputs;
        [k.div_ceil(chunks.clamp(1, k / CHAIN)).next_multiple_of(GRANULE).min(k); 2]
    } else if outputs < enough && outputs * k.div_ceil(CHAIN) <= MAX_PARTIAL_SUMS {
        [CHAIN, CHAIN]
    } else {
        // The second kernel takes chains in groups of this size, so a single worker must too.
        [k.min(CHAIN * REDUCE_CHUNK), CHAIN]
    }
}

/// Records a product of this shape. `bias` has been broadcast to it.
pub(super) fn product(form: Form, factors: [Array; 2], bias: Option<Array>, shape: Shape, k: usize) -> Result<Array> {
    let wide = match form {
        Form::Matmul | Form::ChannelsLast(..) if factors[0].device().preferences().takes_16_bit_factors => &[][..],
        Form::Matmul | Form::PackedMatmul(_) => &factors[..1],
        _ => &factors,
    };
    assert!(wide.iter().chain(&bias).all(|array| array.dtype() == DType::Float32));
    let (device, outputs) = (factors[0].device().clone(), crate::Layout::contiguous(shape)?.shape.numel());
    let sums = if outputs == 0 || k == 0 {
        fill(shape, Scalar::Int(0), DType::Float32, &device)?
    } else {
        let [chunk, chain] = cut(outputs, k, &device);
        let kernel = Kernel::Product(Product { form, chunk, chain, relu: false, factors: precision::factors() });
        let partials = Array::unwritten(Shape::new(&[k.div_ceil(chunk), outputs])?, DType::Float32, &device)?;
        if chunk == k {
            let inputs: ArrayVec<Array, 3> = factors.into_iter().chain(bias).collect();
            return launch(kernel, &inputs, partials)?.reshape(shape);
        }
        add_rows_in_order(&launch(kernel, &factors, partials)?)?.reshape(shape)?
    };
    bias.map_or_else(|| Ok(sums.clone()), |bias| map([&sums, &bias], DType::Float32, |[sum, bias]| sum + bias))
}

/// `a` of `[.., m, k]` times `b` of `[.., k, n]`, plus a bias that broadcasts to the result.
/// The leading dimensions of `a` and `b` are equal. `b` is of any float type, and `a` is float32 or
/// what [`super::saved_factor`] returned.
pub fn matmul(a: &Array, b: &Array, bias: Option<&Array>) -> Result<Array> {
    let (batch, &[m, k]) = a.shape().split_last_chunk().expect("a matrix");
    let (b_batch, &[b_k, n]) = b.shape().split_last_chunk().expect("a matrix");
    assert!(batch == b_batch && k == b_k);
    let shape: Shape = batch.iter().copied().chain([m, n]).collect();
    let preferences = b.device().preferences();
    let in_place = (batch.is_empty() && b.dtype() != DType::Float32)
        .then(|| b.view(b.layout().transpose(0, 1)))
        .filter(is_read_in_place);
    let is_widened_in_panels = in_place.is_some() && preferences.panel_width.is_some();
    if let Some(weight) = in_place
        && m <= preferences.few_rows
        && a.dtype() == DType::Float32
        && bias.is_none_or(|bias| **bias.shape() == [n])
    {
        return linear(Weights::Halves, a, weight, bias);
    }
    let bias = bias.map(|bias| bias.broadcast_to(&shape)).transpose()?;
    if batch.is_empty()
        && !is_widened_in_panels
        && m <= MAX_PACKED_ROWS
        && let Some(panels) = packed(b)?
    {
        return product(Form::PackedMatmul(n), [a.clone(), panels], bias, shape, k);
    }
    let is_readable = b.dtype() == DType::Float32 || preferences.takes_16_bit_factors || is_widened_in_panels;
    let b = &if is_readable { b.clone() } else { widened(b)? };
    if batch.len() <= MAX_BATCH_DIMS {
        return product(Form::Matmul, [rounded(a, n)?, rounded(b, m)?], bias, shape, k);
    }
    let flat = |array: &Array, rows, columns| array.reshape(Shape::new(&[batch.iter().product(), rows, columns])?);
    let bias = bias.map(|bias| flat(&bias, m, n)).transpose()?;
    matmul(&flat(a, m, k)?, &flat(b, k, n)?, bias.as_ref())?.reshape(shape)
}

/// A float32 copy of the matrices. It is row-major or column-major as they are.
fn widened(matrices: &Array) -> Result<Array> {
    let rank = matrices.shape().len();
    let along = if matrices.layout().strides[rank - 1] == 1 { rank - 1 } else { rank - 2 };
    let turned = |array: &Array| array.view(array.layout().transpose(along, rank - 1));
    Ok(turned(&map([&turned(matrices)], DType::Float32, |[element]| element)?))
}
