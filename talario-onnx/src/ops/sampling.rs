//! Reading images between their pixels.

use talario_autograd::{Functional as F, GridMode, GridPadding, Tensor};
use talario_core::{Result, ensure};

use super::Operator;
use super::arguments::{choice, count, like_input, shape_of, sizes};
use super::convolution::kernel_of;
use super::generators::{positions_along, turned_along};
use super::parts::padded;
use super::window::{Axis, Window};
use crate::{Lowering, Node, single};

pub const OPERATORS: &[Operator] =
    &[("AffineGrid", 2..=2, affine_grid), ("DeformConv", 3..=5, deform_conv), ("GridSample", 2..=2, grid_sample)];

fn grid_sample(node: &Node<'_>) -> Result<Lowering> {
    use GridMode::{Bicubic, Bilinear, Nearest};
    use GridPadding::{Border, Reflection, Zeros};
    let modes =
        [("linear", Bilinear), ("bilinear", Bilinear), ("nearest", Nearest), ("cubic", Bicubic), ("bicubic", Bicubic)];
    let (mode, aligns_corners) = (choice(node, "mode", &modes)?, node.flag("align_corners", false)?);
    let padding = choice(node, "padding_mode", &[("zeros", Zeros), ("border", Border), ("reflection", Reflection)])?;
    single(move |call| {
        like_input(call, F::grid_sample_with(&call.float(0)?, &call.float(1)?, mode, padding, aligns_corners)?)
    })
}

fn affine_grid(node: &Node<'_>) -> Result<Lowering> {
    let aligns_corners = node.flag("align_corners", false)?;
    single(move |call| {
        let (matrices, image) = (call.float(0)?, shape_of(&call.ints(1)?)?);
        let fits = matches!(image.len(), 4 | 5) && matrices.shape() == [image[0], image.len() - 2, image.len() - 1];
        ensure!(fits, Shape, "matrices of shape {} do not fit images of shape {image}", matrices.shape());
        let rank = image.len() - 2;
        // A column of each matrix, for all pixels of its image.
        let column = |at: usize| (0..rank).try_fold(matrices.select(2, at as i64)?, |column, _| column.unsqueeze(1));
        // The first coordinate is along the last axis.
        let grid = image[2..].iter().rev().enumerate().try_fold(column(rank)?, |grid, (at, &size)| {
            let steps = positions_along(size, rank - at, rank + 2, call.device())?.mul(2.0)?;
            let places = match aligns_corners {
                true => steps.div(size.max(2) as f64 - 1.0)?.sub(1.0)?,
                false => steps.add(1.0)?.div(size as f64)?.sub(1.0)?,
            };
            grid.addcmul(&places, &column(at)?)
        })?;
        like_input(call, grid)
    })
}

fn deform_conv(node: &Node<'_>) -> Result<Lowering> {
    let (window, groups, sets) =
        (Window::new(node)?, count(node, "group", Some(1))?, count(node, "offset_group", Some(1))?);
    single(move |call| {
        let ([images, channels, height, width], weight) = (sizes(call, 0)?, call.float(1)?);
        let axes = window.over(call.shape(0)?, kernel_of(&weight.shape()))?;
        let [Axis { kernel: tall, output: rows, .. }, Axis { kernel: wide, output: columns, .. }] = [axes[0], axes[1]];
        let (planes, filters) = (images * sets, weight.size(0)?);
        let offsets = call.float(2)?.reshape([planes, tall, wide, 2, rows, columns])?;
        // `gridSample` takes columns first, from -1 to 1. With sides that are powers of two, that rounds no whole pixel.
        let sides = [height, width].map(usize::next_power_of_two);
        let coordinate = |at: usize| {
            let spread = if at == 0 { [tall, 1, rows, 1] } else { [1, wide, 1, columns] };
            let pixels = offsets.select(3, at as i64)?.add(&axes[at].taps(call.device())?.reshape(spread)?)?;
            pixels.mul(2.0)?.add(1.0)?.div(sides[at] as f64)?.sub(1.0)
        };
        let grid = Tensor::stack_with(&[coordinate(1)?, coordinate(0)?], -1)?.flatten_with(3, 4)?.flatten_with(1, 2)?;
        let input = call.float(0)?.reshape([planes, channels / sets, height, width])?;
        let input = padded(&input, &[[0, (sides[0] - height) as i64], [0, (sides[1] - width) as i64]], 0.into())?;
        let mut samples = F::grid_sample_with(&input, &grid, GridMode::Bilinear, GridPadding::Zeros, false)?;
        if let Some(mask) = call.optional_float(4)? {
            samples = samples.mul(&mask.reshape([planes, 1, tall * wide, rows * columns])?)?;
        }
        let depth = channels / groups * tall * wide;
        let patches = samples.reshape([images, groups, depth, rows * columns])?;
        let output = weight.reshape([groups, filters / groups, depth])?.matmul(&patches)?;
        let output = output.reshape([images, filters, rows, columns])?;
        match call.optional_float(3)? {
            Some(bias) => like_input(call, output.add(&turned_along(&bias, 1, 4)?)?),
            None => like_input(call, output),
        }
    })
}
