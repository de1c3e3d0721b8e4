//! Products of 8-bit integers, with exact sums.
//!
//! float32 holds every integer up to 2^24. So a float product is exact, in any order and on any device, if the
//! magnitudes of an output's terms add up to no more. A longer sum is cut into such pieces, which are added in int64.

use std::cell::RefCell;

use talario_autograd::{Functional as F, Tensor};
use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::Operator;
use super::arguments::count;
use super::convolution::{convolved, kernel_of};
use super::generators::turned_along;
use super::quantization::{Granularity, quantized};
use super::window::{Window, patches};
use crate::{Call, ElementType, List, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("ConvInteger", 2..=4, |node| {
        let convolution = Convolution::new(node)?;
        single(move |call| as_int32(convolution.sums(call, [0, 2], [1, 3])?))
    }),
    ("MatMulInteger", 2..=4, |_| {
        let pieces = Pieces::default();
        single(move |call| as_int32(pieces.matmul(call, [0, 2], [1, 3], false)?))
    }),
    ("QLinearConv", 8..=9, |node| {
        let convolution = Convolution::new(node)?;
        single(move |call| {
            let sums = convolution.sums(call, [0, 2], [3, 5])?;
            let per_filter = |list: Tensor| turned_along(&list, 1, sums.dim());
            let biased = call.get(8).map_or(Ok(sums.clone()), |_| sums.long()?.add(&per_filter(call.tensor(8)?)?))?;
            requantized(call, &biased, &call.float(1)?.reshape(())?.mul(&per_filter(call.float(4)?)?)?, 6)
        })
    }),
    ("QLinearMatMul", 8..=8, |_| {
        let pieces = Pieces::default();
        single(move |call| {
            let sums = pieces.matmul(call, [0, 2], [3, 5], false)?;
            requantized(call, &sums, &per_row(call.float(1)?)?.mul(&per_column(call.float(4)?)?)?, 6)
        })
    }),
];

/// The largest magnitude of a factor, once its zero point is taken off.
const LARGEST: usize = 255;

/// The most that the magnitudes of an output's weights may add up to in one piece.
const BUDGET: usize = (1 << f32::MANTISSA_DIGITS) / LARGEST;

/// The positions among the inputs of a factor and of its zero point.
pub type Factor = [usize; 2];

/// Exact floats stay as they are, since most go on to be scaled.
fn as_int32(sums: Tensor) -> Result<Value> {
    let ty = ElementType::INT32;
    if sums.dtype().is_float() { Ok(Value::Tensor(sums, ty)) } else { Value::wrapped(sums, ty) }
}

/// Sums in the type of an output, whose scale is input `at` and whose zero point follows it.
pub fn requantized(call: &Call<'_>, sums: &Tensor, scales: &Tensor, at: usize) -> Result<Value> {
    let parameter = |at| Granularity { axis: 1, block: 0 }.parameter(call, at, sums.shape());
    let quotients = sums.float()?.mul(&scales.div(parameter(at)?.operand())?)?;
    quantized(&quotients, parameter(at + 1)?.operand(), call.ty(at + 1)?)
}

fn per_row(parameters: Tensor) -> Result<Tensor> {
    if parameters.dim() == 1 && parameters.numel() > 1 { parameters.unsqueeze(1) } else { per_column(parameters) }
}

fn per_column(parameters: Tensor) -> Result<Tensor> {
    if parameters.numel() == 1 { parameters.reshape(()) } else { Ok(parameters) }
}

/// A factor less its zero points, as floats. `spread` makes those broadcast.
fn centred(call: &Call<'_>, [at, zero]: Factor, spread: impl Fn(Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let (ty, levels) = (call.ty(at)?, call.float(at)?);
    ensure!(matches!(ty, ElementType::INT8 | ElementType::UINT8), DType, "a factor must be int8 or uint8, not {ty}");
    let Some(points) = call.get(zero) else { return Ok(levels) };
    ensure!(points.ty()? == ty, DType, "a factor is {ty}, and its zero point {}", points.ty()?);
    levels.sub(&spread(call.float(zero)?)?.expand_as(&levels)?)
}

/// How many terms a piece may have with the weights that were last seen.
#[derive(Default)]
pub struct Pieces(RefCell<Option<(Tensor, usize)>>);

impl Pieces {
    /// The terms of a piece, for weights with each output's along the last dimension. Only those that stay the same
    /// are measured, since that waits for the device.
    fn len(&self, call: &Call<'_>, factor: Factor, weights: &Tensor) -> Result<usize> {
        let (depth, always_exact) = (weights.size(-1)?, BUDGET / LARGEST);
        if depth <= always_exact || weights.numel() == 0 || !call.are_fixed(&factor) {
            return Ok(always_exact);
        }
        if let Some((_, len)) = self.0.borrow().as_ref().filter(|(seen, _)| seen.is(weights)) {
            return Ok(*len);
        }
        let magnitudes = weights.float()?.abs()?;
        let len = match magnitudes.sum_with(-1, false, None)?.amax()?.item::<f32>()? <= BUDGET as f32 {
            true => depth,
            false => BUDGET / magnitudes.amax()?.item::<f32>()? as usize,
        };
        self.0.replace(Some((weights.clone(), len)));
        Ok(len)
    }

    /// The sums of a matrix product, as exact floats or else as int64.
    pub fn matmul(&self, call: &Call<'_>, left: Factor, right: Factor, is_transposed: bool) -> Result<Tensor> {
        let input = centred(call, left, per_row)?;
        // bfloat16 holds these integers too, and `linear` reads it without a packed copy.
        let weights = call.once("weights", &right, || {
            let own = centred(call, right, if is_transposed { per_row } else { per_column })?;
            let rows = if is_transposed || own.dim() < 2 { own } else { own.transpose(-2, -1)? };
            if rows.dim() == 2 { rows.bfloat16()?.contiguous() } else { Ok(rows) }
        })?;
        let (own, depth) = (input.shape(), weights.size(-1)?);
        ensure!(own.last() == Some(&depth), Shape, "cannot multiply {own} by {}", call.shape(right[0])?);
        in_pieces(depth, self.len(call, right, &weights)?, |start, len| {
            let (input, rows) = (input.narrow(-1, start, len)?, weights.narrow(-1, start, len)?);
            if rows.dim() <= 2 { F::linear(&input, &rows) } else { input.matmul(&rows.transpose(-2, -1)?) }
        })
    }
}

/// Adds up the products over `depth` terms, given the product over some of them.
fn in_pieces(depth: usize, most: usize, product: impl Fn(i64, i64) -> Result<Tensor>) -> Result<Tensor> {
    let piece = |start: usize| product(start as i64, most.min(depth - start) as i64);
    let mut starts = Limits::current().iter((most..depth).step_by(most));
    starts.try_fold(piece(0)?, |sum, start| sum.long()?.add(&piece(start?)?.long()?))
}

struct Convolution {
    window: Window,
    groups: usize,
    pieces: Pieces,
}

impl Convolution {
    fn new(node: &Node<'_>) -> Result<Self> {
        Ok(Self { window: Window::new(node)?, groups: count(node, "group", Some(1))?, pieces: Pieces::default() })
    }

    fn sums(&self, call: &Call<'_>, image: Factor, filters: Factor) -> Result<Tensor> {
        let (own, shape, groups) = (call.shape(image[0])?, call.shape(filters[0])?, self.groups);
        let axes = self.window.over(own, kernel_of(&shape))?;
        ensure!(own[1] == shape[1] * groups, Shape, "filters of shape {shape} do not fit an input of shape {own}");
        let (input, depth) = (centred(call, image, |zero| zero.reshape(()))?, shape[1..].iter().product());
        let weights = call.once("weights", &filters, || {
            centred(call, filters, |zeros| turned_along(&zeros, 0, shape.len()))?.reshape([
                groups,
                shape[0] / groups,
                depth,
            ])
        })?;
        // A deeper convolution may use Winograd's method, which rounds.
        if depth <= BUDGET / LARGEST {
            return convolved(&input, &weights.reshape(shape)?, None, &axes, groups);
        }
        let patches = patches(&input, &axes)?.unflatten(1, [groups, depth])?;
        let sums = in_pieces(depth, self.pieces.len(call, filters, &weights)?, |start, len| {
            weights.narrow(2, start, len)?.matmul(&patches.narrow(2, start, len)?)
        })?;
        let sizes: List<_> = [own[0], shape[0]].into_iter().chain(axes.iter().map(|axis| axis.output)).collect();
        sums.reshape(&sizes[..])
    }
}
