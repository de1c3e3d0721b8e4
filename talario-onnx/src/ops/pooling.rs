//! Pooling. The usual windows have kernels. Any other is reduced one axis at a time.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Tensor};
use talario_core::{Dims, Result, Shape, ensure};

use super::Operator;
use super::arguments::{count, in_float, indices, like_input, shape_of};
use super::generators::{positions, turned_along};
use super::parts::padded;
use super::window::{Axis, Window, at_taps, each};
use crate::{List, Lowering, Node, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("AveragePool", 1..=1, average_pool),
    ("GlobalAveragePool", 1..=1, |_| in_float(global_average)),
    ("GlobalLpPool", 1..=1, |node| {
        let power = count(node, "p", Some(2))? as f64;
        in_float(move |input| input.norm_with(power, spatial_axes(input)?, true))
    }),
    ("GlobalMaxPool", 1..=1, |_| in_float(|input| input.amax_with(spatial_axes(input)?, true))),
    ("LpPool", 1..=1, |node| {
        let (window, power) = (Window::of_pooling(node)?, count(node, "p", Some(2))? as f64);
        in_float(move |input| {
            let axes = window.over(input.shape(), &window.kernel)?;
            window_sums(&input.abs()?.pow(power)?, 2, &axes)?.pow(power.recip())
        })
    }),
    ("MaxPool", 1..=1, max_pool),
    ("MaxUnpool", 2..=3, max_unpool),
];

fn spatial_axes(input: &Tensor) -> Result<Shape> {
    ensure!(input.dim() > 2, Shape, "the input must have shape [batch, channels, ..], not {}", input.shape());
    Ok((2..input.dim()).collect())
}

pub fn global_average(input: &Tensor) -> Result<Tensor> {
    input.mean_with(spatial_axes(input)?, true, None)
}

/// The `ceilMode` with which the pooling ops have these windows, if there is one.
fn kernel_rounding(axes: &[Axis]) -> Option<bool> {
    let gives = |rounds_up| axes.iter().all(|axis| axis.steps(axis.before, rounds_up) == axis.output);
    let has_kernel = axes.len() <= 2 && axes.iter().all(|axis| axis.before <= axis.kernel / 2);
    [false, true].into_iter().find(|&rounds_up| has_kernel && gives(rounds_up))
}

fn is_inside(taps: &Tensor, first: i64, end: usize) -> Result<Tensor> {
    taps.ge(first)?.logical_and(&taps.lt(end as i64)?)
}

/// The sum of each window along the dimensions from `first` on.
pub fn window_sums(input: &Tensor, first: usize, axes: &[Axis]) -> Result<Tensor> {
    (first..).zip(axes).try_fold(input.clone(), |sums, (dim, axis)| {
        // Taps in a margin read a zero that is put after the last element.
        let margins: Dims<_> = (dim..input.dim()).map(|own| [0, i64::from(own == dim)]).collect();
        let taps = axis.taps(&input.device())?;
        let taps = taps.r#where(&is_inside(&taps, 0, axis.input)?, axis.input as i64)?;
        at_taps(&padded(&sums, &margins, 0.into())?, dim, &taps)?.sum_with(dim, false, None)
    })
}

fn average_pool(node: &Node<'_>) -> Result<Lowering> {
    let (window, counts_margins) = (Window::of_pooling(node)?, node.flag("count_include_pad", false)?);
    in_float(move |input| {
        let axes = window.over(input.shape(), &window.kernel)?;
        let is_plain = axes.iter().all(|axis| axis.dilation == 1 && (axis.before == axis.after || !counts_margins));
        if let Some(rounds_up) = kernel_rounding(&axes).filter(|_| is_plain) {
            let (stride, padding) = (each(&axes, |axis| axis.stride), each(&axes, |axis| axis.before));
            return match axes.len() {
                1 => F::avg_pool1d_with(input, window.kernel, stride, padding, rounds_up, counts_margins),
                _ => F::avg_pool2d_with(input, window.kernel, stride, padding, rounds_up, counts_margins, None),
            };
        }
        (2..).zip(axes.iter()).try_fold(window_sums(input, 2, &axes)?, |sums, (dim, axis)| {
            let [before, after] = if counts_margins { [axis.before, axis.after] } else { [0, 0] };
            let is_counted = is_inside(&axis.taps(&input.device())?, -(before as i64), axis.input + after)?;
            sums.div(&turned_along(&is_counted.float()?.sum_with(0, false, None)?.clamp_min(1)?, dim, input.dim())?)
        })
    })
}

/// The taps of an axis, with each window's first pixel in place of those in a margin.
fn taps_inside(axis: &Axis, input: &Tensor) -> Result<Tensor> {
    let fits = axis.before.max(axis.after) < axis.span();
    ensure!(fits, Argument, "a window of {} lies wholly in a margin", axis.span());
    let taps = axis.taps(&input.device())?;
    let is_inside = is_inside(&taps, 0, axis.input)?;
    taps.r#where(&is_inside, &taps.r#where(&is_inside, axis.input as i64)?.amin_with(0, true)?)
}

/// The number of each element of a tensor, counted along its images' rows or else their columns.
fn element_numbers(input: &Tensor, by_columns: bool) -> Result<Tensor> {
    let mut order: Shape = (0..input.dim()).collect();
    if by_columns {
        order[2..].reverse();
    }
    let stored: Shape = order.iter().map(|&dim| input.shape()[dim]).collect();
    positions(input.numel(), &input.device())?.reshape(stored)?.permute(order)
}

fn max_pool(node: &Node<'_>) -> Result<Lowering> {
    let (window, by_columns) = (Window::of_pooling(node)?, node.flag("storage_order", false)?);
    let has_indices = node.has_output(1);
    multiple(move |call| {
        let mut maxima = call.float(0)?;
        let axes = window.over(maxima.shape(), &window.kernel)?;
        if let Some(rounds_up) = kernel_rounding(&axes).filter(|_| !has_indices) {
            let (stride, padding) = (each(&axes, |axis| axis.stride), each(&axes, |axis| axis.before));
            let dilation = each(&axes, |axis| axis.dilation);
            let maxima = match axes.len() {
                1 => F::max_pool1d_with(&maxima, window.kernel, stride, padding, dilation, rounds_up)?,
                _ => F::max_pool2d_with(&maxima, window.kernel, stride, padding, dilation, rounds_up)?,
            };
            return Ok(smallvec![like_input(call, maxima)?]);
        }
        let mut places = has_indices.then(|| element_numbers(&maxima, by_columns)).transpose()?;
        // From the last axis on, so that of equal elements the first in row-major order wins.
        for (dim, axis) in (2..2 + axes.len()).zip(axes.iter()).rev() {
            let taps = taps_inside(axis, &maxima)?;
            let (largest, best) = at_taps(&maxima, dim, &taps)?.max_with(dim as i64, true)?;
            maxima = largest.squeeze_with(dim)?;
            if let Some(own) = &mut places {
                *own = at_taps(own, dim, &taps)?.gather(dim as i64, &best)?.squeeze_with(dim)?;
            }
        }
        Ok(std::iter::once(like_input(call, maxima)?).chain(places.map(Value::from)).collect())
    })
}

fn max_unpool(node: &Node<'_>) -> Result<Lowering> {
    let window = Window::of_pooling(node)?;
    single(move |call| {
        let (input, places, own) = (call.float(0)?, indices(call, 1)?, call.shape(0)?);
        ensure!(places.shape() == own, Shape, "the indices have shape {}, and the input {own}", places.shape());
        let side = |axis: &Axis| {
            (axis.input as i64 - 1) * axis.stride as i64 + axis.span() as i64 - (axis.before + axis.after) as i64
        };
        let axes = window.stated(own, &window.kernel)?;
        let sizes: List<_> = own[..2].iter().map(|&size| size as i64).chain(axes.iter().map(side)).collect();
        let shape = shape_of(&sizes)?;
        let zeros = Tensor::zeros([shape.numel()], call.device())?;
        let result = zeros.scatter(0, &places.flatten()?, &input.flatten()?)?.reshape(shape)?;
        // The indices count the pixels of the shape that is inferred, which a given one then extends.
        let wanted = call.optional_ints(2)?.unwrap_or_else(|| sizes.clone());
        let fits = wanted.len() == sizes.len() && wanted.iter().zip(&sizes).all(|(wanted, size)| wanted >= size);
        ensure!(fits, Shape, "the output shape {wanted:?} does not hold {shape}");
        let margins: Dims<_> = wanted.iter().zip(&sizes).map(|(wanted, size)| [0, wanted - size]).collect();
        like_input(call, padded(&result, &margins, 0.into())?)
    })
}
